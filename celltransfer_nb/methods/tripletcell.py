"""TripletCell (Liu et al. 2023): an embedding trained on triplets and labels, then a vote of reference neighbours."""

from functools import cached_property
from typing import Any, ClassVar, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from .adaptation.neighbours import Neighbourhood, Sample
from .base import Prediction, State
from .training.algebra import group_means
from .training.annotators import ANNOTATORS, Annotator
from .training.loop import dropout, new_layers, through
from .training.network import Network
from .training.run import Run
from .training.values import DenseRows, Moments

MARGIN = 0.5
RADIUS = 10
PUBLISHED_THRESHOLD = 0.6
HEAD_SHARE = 0.1


def triplet_loss(embedding: Tensor, types: Tensor, run: Run) -> Tensor:
    """The mean violation of the margin, over the batch's triplets that violate it.

    Each cell is the anchor of one random cell of its type and of every cell of the others.
    """
    unit = F.normalize(embedding)
    distances, same = 1 - unit @ unit.T, types[:, None] == types
    partner = (run.uniform(*same.shape) * same).fill_diagonal_(1e-9).argmax(1, keepdim=True)
    violations = (distances.gather(1, partner) + MARGIN - distances).relu() * ~same
    return violations.sum() / (violations > 0).sum().clamp(min=1)


class TripletCell(Network):
    option_choices: ClassVar = {"as_published": (False, True), "annotator": tuple(ANNOTATORS)}
    published_epochs = 20

    def choose_genes(self, profile: Moments) -> Tensor:
        return torch.arange(profile.mean.shape[1]) if self.published else super().choose_genes(profile)

    def fit(self, x: DenseRows, types: Tensor, run: Run) -> tuple[Self, Tensor]:
        shares = types.bincount() / len(types)
        weight = None if self.published else 1 / (0.01 + shares)

        def loss(state: State, cells: Tensor, truth: Tensor) -> Tensor:
            if self.published:
                code = self.encode(state, cells + run.normal(*cells.shape))
            else:
                code = self.encode_with_noise(state, cells, run)
            embedding = self._embed(state, dropout(code, 0.5, run))
            return triplet_loss(embedding, truth, run) + F.cross_entropy(
                through(state, "head", embedding), truth, weight
            )

        start = new_layers("encoder", [x.n_genes, 256], run) | new_layers("embedder", [256, 64], run)
        trained, kept, held = self.supervised(start | new_layers("head", [64, len(shares)], run), loss, x, types, run)
        embedding = x.apply(trained.embed)
        trained = trained.replace(neighbours=embedding[kept])
        at_types = group_means(trained._log_votes(embedding[kept]), types[kept], len(shares))[0]
        trained = trained.calibrated(at_types, trained._log_votes(embedding[held]), types[held])
        return trained, trained._judged(embedding[held])[0]

    def fixed_thresholds(self, counts: Tensor) -> Tensor:
        by_hand = self.published and self.options["annotator"] != "mean"
        return torch.full((len(counts),), PUBLISHED_THRESHOLD if by_hand else torch.nan)

    def head(self, state: State, code: Tensor) -> Tensor:
        return through(state, "head", self._embed(state, code))

    def predict(self, x: Tensor, neighbourhood: Neighbourhood | None = None) -> Prediction:
        embedding = self.embed(x)
        proba, scores = self._judged(embedding, neighbourhood)
        return Prediction(proba, embedding, scores)

    def embed(self, x: Tensor) -> Tensor:
        return self._embed(self.state, self.encode(self.state, x))

    def adapt(self, sample: Sample, run: Run) -> Self:
        """The paper leaves the batch effect to the embedding. The default form also takes it off first."""
        if self.published:
            return self
        shifted = self.shifted(sample)
        return shifted.replace(sampled=sample.spread(shifted._log_votes(sample.x.apply(shifted.embed))))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_annotator"}

    @cached_property
    def _annotator(self) -> Annotator:
        """Fitted again from the stored embedding on first use, so that a saved model holds nothing but arrays."""
        return ANNOTATORS[self.options["annotator"]](self.state["neighbours"], self.state["kept_types"])

    def _embed(self, state: State, code: Tensor) -> Tensor:
        return RADIUS * F.normalize(through(state, "embedder", code.relu()).relu())

    def _judged(self, embedding: Tensor, neighbourhood: Neighbourhood | None = None) -> tuple[Tensor, Tensor]:
        """Probabilities and scores."""
        if self.published:
            votes = self._annotator(embedding)
            return votes, votes.log()
        scores = self._log_votes(embedding)
        return self.probabilities(scores, neighbourhood), scores

    def _log_votes(self, embedding: Tensor) -> Tensor:
        """Most votes are unanimous. The head's opinion ranks those cells, so that any outlier fraction can be met."""
        head = through(self.state, "head", embedding).softmax(1)
        return torch.lerp(self._annotator(embedding), head, HEAD_SHARE).clamp(min=1e-20).log()

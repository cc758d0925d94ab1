"""What a method must provide."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self

import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor

from . import constants
from .adaptation.neighbours import Neighbourhood, Sample
from .rejection.calibration import fit_sharpness, gaps_between, probabilities
from .training.events import Snapshot
from .training.gaussian import Gaussians
from .training.run import Run
from .training.values import DenseRows, Moments, rescale, standardised, with_values

State = dict[str, Tensor]
MAX_GENES = 4000
USUAL_GAP = 100  # between two types, in log likelihood: the scale that other kinds of score are first put on


class Prediction(NamedTuple):
    proba: Tensor
    embedding: Tensor
    scores: Tensor  # from each cell alone


class Method(torch.nn.Module):
    """A trained method: named tensors and a few options, which is all that a saved model stores of it.

    `forward` takes log values and is differentiable, for attributions. Everything else takes them after `prepare`.
    """

    option_choices: ClassVar[Mapping[str, tuple[Any, ...]]] = {}  # the first choice is the default
    signal_needed: ClassVar[float] = 0.9  # the share of what tells its types apart that a query's genes must carry
    cell_length: ClassVar[float] = 1.0

    def __init__(self, state: State, options: dict[str, Any]) -> None:
        super().__init__()
        self.options = options
        for name, tensor in state.items():
            self.register_buffer(name, tensor.detach())
        self.eval()

    @property
    def state(self) -> State:
        return self._buffers  # type: ignore[return-value]

    @property
    def published(self) -> bool:
        return self.options.get("as_published", False)

    @property
    def gaussians(self) -> Gaussians:
        """The types as Gaussians, for cells of length 1. Every method has them, except in a published form."""
        return Gaussians.from_state(self.state)

    def replace(self, **tensors: Tensor) -> Self:
        return type(self)(self.state | tensors, self.options)

    def for_scaled_values(self) -> Self:
        """Scaling blows up the rarely expressed genes. Capped, they no longer pass for the most variable ones."""
        return self.replace(ceiling=torch.tensor(3.0))

    def capped(self, x: Tensor) -> Tensor:
        return x.clamp(max=float(self.state["ceiling"])) if "ceiling" in self.state else x

    def capped_cells(self, cells: sparse.csr_array) -> sparse.csr_array:
        return with_values(cells, self.capped) if "ceiling" in self.state else cells

    def prepare(self, x: Tensor) -> Tensor:
        """Log values with each cell centred and brought to one length, so that cells compare as by correlation."""
        if self.published:
            return x
        if "uncentred" in self.state:  # weights from a model of format 1
            return F.normalize(rescale(self.capped(x), float(self.state["count_factor"]))) * self.cell_length
        return standardised(self.capped(x), self.cell_length)

    def forward(self, x: Tensor) -> Tensor:
        return self.scores(self.prepare(x))

    def choose_genes(self, profile: Moments) -> Tensor:
        """The columns that it reads."""
        n_genes = max(constants.N_GENES, min(constants.GENES_PER_TYPE * len(profile.sizes), MAX_GENES))
        return profile.most_variable(n_genes, between=constants.BETWEEN_TYPES)

    def fit(self, x: DenseRows, types: Tensor, run: Run) -> tuple[Self, Tensor]:
        """The trained method, and its probabilities for reference cells that it was not trained on."""
        raise NotImplementedError

    def scores(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def predict(self, x: Tensor, neighbourhood: Neighbourhood | None = None) -> Prediction:
        """`neighbourhood` is where the cells lie in the query that the method was adapted to."""
        raise NotImplementedError

    def probabilities(self, scores: Tensor, neighbourhood: Neighbourhood | None = None) -> Tensor:
        if self.published:
            return scores.softmax(1)
        if neighbourhood is not None and "sampled" in self.state:
            scores = self.pooled(scores, neighbourhood)
        return probabilities(self.state["sharpness"] * scores, self.state["sharpness"] * self.state["gaps"])

    def own_probabilities(self, prediction: Prediction) -> Tensor:
        """What each cell's own counts say, with no word from its neighbours."""
        if self.published:
            return prediction.proba
        return (constants.OWN_SHARPNESS * self.state["sharpness"] * prediction.scores).softmax(1)

    def pooled(self, scores: Tensor, neighbourhood: Neighbourhood) -> Tensor:
        """The scores with what the query's own structure says."""
        return neighbourhood.pool(scores, self.state["sampled"])

    def calibrated(self, at_types: Tensor, scores: Tensor, types: Tensor) -> Self:
        """A copy that can give probabilities, from the mean scores of each type's cells and some held-out cells'."""
        gaps = gaps_between(at_types)
        expected = USUAL_GAP / float(gaps.mean().clamp(min=1e-9))
        return self.replace(gaps=gaps, sharpness=fit_sharpness(scores, types, gaps, expected))

    def embed(self, x: Tensor) -> Tensor:
        return self.predict(x).embedding

    def adapt(self, sample: Sample, run: Run) -> Self:
        """A copy that is corrected for the sample's batch."""
        raise NotImplementedError

    def for_genes(self, profile: Moments, columns: Tensor, present: Tensor) -> tuple[Self, Tensor] | None:
        """A copy for a query with only some of the genes, and its columns. None if the rest are read as zeros."""
        return None

    def fixed_thresholds(self, counts: Tensor) -> Tensor:
        """Confidence thresholds that a paper sets by hand, given each type's held-out count; NaN elsewhere."""
        return torch.full((len(counts),), torch.nan)

    def snapshot(self, sample: Sample) -> Snapshot:
        """Some query cells beside some reference cells, on the two leading axes of the latter."""
        step = 1 + len(sample.x) // 500
        proba, query, _ = self.predict(sample.x[torch.arange(0, len(sample.x), step)])
        step = 1 + len(sample.landmarks.types) // 500
        reference, types = sample.landmarks.embedding[::step], sample.landmarks.types[::step]
        centre = reference.mean(0)
        plane = torch.linalg.svd(reference - centre, full_matrices=False).Vh[:2].T
        parts = (reference - centre) @ plane, types, (query.cpu() - centre) @ plane, proba.argmax(1).cpu()
        return Snapshot(*(part.numpy() for part in parts))

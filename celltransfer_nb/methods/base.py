"""What a method must provide."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self

import torch
from torch import Tensor

from .adaptation.landscape import Sample
from .training.events import Snapshot
from .training.run import Run
from .training.values import Feeder, damp, unit_length

State = dict[str, Tensor]


class Prediction(NamedTuple):
    proba: Tensor
    embedding: Tensor


class Method(torch.nn.Module):
    """A trained method: named tensors and a few options, which is all that a saved model stores of it.

    Methods read damped cells of length 1, or plain log values in a published form. `forward` takes log values and is
    differentiable, for attributions; everything else takes the values from a `Feeder`.
    """

    option_choices: ClassVar[Mapping[str, tuple[Any, ...]]] = {}  # the first choice is the default
    signal_needed: ClassVar[float] = 0.9  # the share of what tells its types apart that a query's genes must carry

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

    def replace(self, **tensors: Tensor) -> Self:
        return type(self)(self.state | tensors, self.options)

    def for_scaled_values(self) -> Self:
        """Scaling blows up the rarely expressed genes. Capped, they no longer pass for the most variable ones."""
        return self.replace(ceiling=torch.tensor(3.0))

    def damp(self, x: Tensor) -> Tensor:
        return damp(x.clamp(max=float(self.state["ceiling"])) if "ceiling" in self.state else x)

    def finish(self, x: Tensor) -> Tensor:
        return x if self.published else unit_length(x)

    def forward(self, x: Tensor) -> Tensor:
        return self.scores(self.finish(x if self.published else self.damp(x)))

    def n_genes(self) -> int:
        """How many of the reference's most variable genes it reads."""
        return 3000

    def fit(self, x: Feeder, types: Tensor, run: Run) -> tuple[Self, Tensor]:
        """The trained method, and its probabilities for reference cells that it was not trained on."""
        raise NotImplementedError

    def scores(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def predict(self, x: Tensor, components: Tensor | None = None) -> Prediction:
        """`components` are the cells' places in the landscape of the query that the method was adapted to."""
        raise NotImplementedError

    def embed(self, x: Tensor) -> Tensor:
        return self.predict(x).embedding

    def adapt(self, sample: Sample, run: Run) -> Self:
        """A copy that is corrected for the sample's batch."""
        raise NotImplementedError

    def without(self, absent: Tensor) -> Self:
        """A copy for a query that lacks some of the genes, which it reads as zeros."""
        return self

    def fixed_thresholds(self, counts: Tensor) -> Tensor:
        """Confidence thresholds that a paper sets by hand, given each type's held-out count; NaN elsewhere."""
        return torch.full((len(counts),), torch.nan)

    def snapshot(self, sample: Sample) -> Snapshot:
        """Some query cells beside some reference cells, on the two leading axes of the latter."""
        step = 1 + len(sample.x) // 500
        proba, query = self.predict(sample.x[torch.arange(0, len(sample.x), step)])
        step = 1 + len(sample.landmarks.types) // 500
        reference, types = sample.landmarks.embedding[::step], sample.landmarks.types[::step]
        centre = reference.mean(0)
        plane = torch.linalg.svd(reference - centre, full_matrices=False).Vh[:2].T
        parts = (reference - centre) @ plane, types, (query.cpu() - centre) @ plane, proba.argmax(1).cpu()
        return Snapshot(*(part.numpy() for part in parts))

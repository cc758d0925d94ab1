"""Evening out the donors or runs within one side, before it is compared with the other."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import constants
from ..training.values import DenseRows, Transform
from .neighbours import Sample


def batch_offsets(x: DenseRows, types: Tensor, batches: Tensor, n_batches: int) -> Tensor:
    """For each batch and gene, how far its cells lie from their types' means over all batches.

    Comparing type by type leaves a batch's own mix of types alone.
    """
    mixes = _mixes(types, batches, n_batches)
    sizes = mixes.sum(1, keepdim=True)
    offsets = x.means(batches, n_batches) - F.normalize(mixes, p=1) @ x.means(types, mixes.shape[1])
    return offsets * sizes / (sizes + constants.GROUP_CELLS)


def type_offsets(x: DenseRows, types: Tensor, batches: Tensor) -> Tensor:
    """For each type of a reference, the part of its mean that comes from its mix of batches.

    Its cells keep their differences between batches, since those teach a method what to ignore in a query.
    """
    offsets = batch_offsets(x, types, batches, int(batches.max()) + 1)
    return F.normalize(_mixes(types, batches, len(offsets)).T, p=1) @ offsets


def query_offsets(sample: Sample, scores: Transform, batches: Tensor, n_batches: int) -> Tensor:
    """The offsets of batches whose types are not known.

    An odd batch's cells are guessed wrongly at first, which hides part of its offset. So guesses and offsets alternate.
    """
    evened = sample.x
    for _ in range(constants.ROUNDS):
        guesses = sample.pool(evened.apply(scores)).argmax(1)
        offsets = batch_offsets(sample.x, guesses, batches, n_batches)
        evened = sample.x.less(offsets, batches)
    return offsets


def _mixes(types: Tensor, batches: Tensor, n_batches: int) -> Tensor:
    """Cells by batch and type."""
    n_types = int(types.max()) + 1
    return torch.bincount(batches * n_types + types, minlength=n_batches * n_types).view(n_batches, n_types).float()

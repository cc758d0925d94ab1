"""Evening out the donors or runs within one side, before it is compared with the other."""

import numpy as np
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor

from ..training.values import Moments

PRIOR = 10  # summed expression that a gene needs in a batch before its factor moves halfway from 1
MAX_FACTOR = 2


def batch_factors(cells: sparse.csr_array, types: Tensor, batches: Tensor, n_batches: int) -> Tensor:
    """For each batch and gene, what its cells' types express in all batches, over what they express in this one.

    Comparing type by type leaves a batch's own mix of types alone, and a factor keeps the matrix sparse.
    """
    n_types = int(types.max()) + 1
    own = Moments.of(cells, batches, n_batches)
    mixes = F.one_hot(batches, n_batches).T.float() @ F.one_hot(types, n_types).float()
    expected, seen = mixes @ Moments.of(cells, types, n_types).mean, own.mean * own.sizes[:, None]
    return ((expected.abs() + PRIOR) / (seen.abs() + PRIOR)).clamp(max=MAX_FACTOR)


def evened(cells: sparse.csr_array, factors: Tensor, batches: Tensor) -> sparse.csr_array:
    scale = factors.numpy()[np.repeat(batches.numpy(), np.diff(cells.indptr)), cells.indices]
    return sparse.csr_array((cells.data * scale, cells.indices, cells.indptr), cells.shape)

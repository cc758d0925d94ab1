"""Small pieces of linear algebra that the methods share."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .run import Run


def group_means(x: Tensor, groups: Tensor, n_groups: int) -> tuple[Tensor, Tensor]:
    """Each group's mean row (zero if it is empty) and its size."""
    sizes = groups.bincount(minlength=n_groups)
    return F.embedding_bag(groups.argsort(stable=True), x, sizes.cumsum(0) - sizes, mode="mean"), sizes.to(x.dtype)


def principal_axes(centred: Tensor, n_axes: int, run: Run) -> tuple[Tensor, Tensor]:
    """The leading axes, as columns, and the variance along each. Randomised SVD, drawing from the run's generator."""
    n_axes = min(n_axes, *centred.shape)
    basis = centred @ run.normal(centred.shape[1], min(n_axes + 8, *centred.shape))
    for _ in range(2):
        basis = centred @ (torch.linalg.qr(basis).Q.T @ centred).T
    axes, lengths, _ = torch.linalg.svd((torch.linalg.qr(basis).Q.T @ centred).T, full_matrices=False)
    return axes[:, :n_axes].contiguous(), lengths[:n_axes] ** 2 / len(centred)


def squared_distances(a: Tensor, b: Tensor) -> Tensor:
    return torch.addmm((b * b).sum(1), a, b.T, alpha=-2).add_((a * a).sum(1, keepdim=True)).clamp_(min=0)


def nearest(points: Tensor, among: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Squared distances to each point's `k` nearest, and their positions, in bounded memory."""
    step = max(1, 2_000_000 // len(among))
    found = [squared_distances(part, among).topk(min(k, len(among)), largest=False) for part in points.split(step)]
    return torch.cat([part.values for part in found]), torch.cat([part.indices for part in found])

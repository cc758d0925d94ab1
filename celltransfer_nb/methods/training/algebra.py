"""Small pieces of linear algebra that the methods share."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .run import Run

_RUN = 8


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
    k, spare = min(k, len(among)), -len(among) % _RUN**2
    lengths, padded = F.pad((among**2).sum(1), (0, spare), value=torch.inf), F.pad(among, (0, 0, 0, spare))
    distances, positions = [], []
    for part in points.split(max(1, 2_000_000 // len(among))):
        table = torch.addmm(lengths, part, padded.T, alpha=-2)
        candidates = _smallest(table, k)
        found = table.gather(1, candidates).sort(1)
        distances.append((found.values + (part**2).sum(1, keepdim=True)).clamp_(min=0))
        positions.append(candidates.gather(1, found.indices))
    return torch.cat(distances), torch.cat(positions)


def _smallest(table: Tensor, k: int) -> Tensor:
    """The columns of each row's `k` smallest values, in any order.

    Selecting is slow, and taking a minimum is fast. So the columns are dealt into runs, and only the `k` runs with
    the lowest minima are searched, which hold all of the `k` smallest.
    """
    n_runs, left_over = divmod(table.shape[1], _RUN)
    if left_over or n_runs < 2 * k:
        return table.topk(k, largest=False, sorted=False).indices
    runs = _smallest(table.view(len(table), _RUN, n_runs).amin(1), k)
    candidates = (runs[:, :, None] + n_runs * torch.arange(_RUN, device=table.device)).flatten(1)
    return candidates.gather(1, table.gather(1, candidates).topk(k, largest=False, sorted=False).indices)


def split_groups(points: Tensor, groups: Tensor, n_parts: Tensor, run: Run) -> tuple[Tensor, Tensor]:
    """Cut each group into at most its `n_parts` by k-means. Returns each point's part and each part's group."""
    parts, owners = torch.empty_like(groups), list[int]()
    for group in groups.unique().tolist():
        members = points[inside := groups == group]
        centres = members[run.shuffled(len(members))[: max(1, int(n_parts[group]))]]
        for _ in range(4 if len(centres) > 1 else 1):
            used, assigned = squared_distances(members, centres).argmin(1).unique(return_inverse=True)
            centres = group_means(members, assigned, len(used))[0]
        parts[inside] = len(owners) + assigned
        owners += [group] * len(centres)
    return parts, torch.tensor(owners, device=groups.device)

"""Which types the reference's own cells cannot tell apart."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import constants
from ..training.algebra import group_means
from ..training.gaussian import Gaussians
from ..training.values import DenseRows


def separation(x: DenseRows, types: Tensor, model: Gaussians) -> Tensor:
    """[k, l]: the standard deviations between two types' cells, each cell being left out of its type's mean."""
    sizes = types.bincount().float()
    means = x.means(types, len(sizes))
    centre = means.mean(0)
    weight = model.precision(means - centre)
    bias = -0.5 * (weight * (means + centre)).sum(1)
    growth = (sizes / (sizes - 1).clamp(min=1)) ** 2 - 1  # of a squared distance, when the cell is left out

    pieces = []
    for rows in x.pieces():
        cells, own = x[rows], types[rows]
        scores = F.linear(cells, weight, bias)
        left_out = scores.gather(1, own[:, None])[:, 0] - 0.5 * growth[own] * model.distances(cells - means[own])
        pieces.append(left_out[:, None] - scores)
    leads = torch.cat(pieces)
    mean = group_means(leads, types, len(sizes))[0]
    squares = (group_means(leads**2, types, len(sizes))[0] - mean**2) * sizes[:, None]
    variance = (squares + squares.T) / (sizes[:, None] + sizes - 2).clamp(min=1)
    return ((mean + mean.T) / variance.clamp(min=1e-12).sqrt()).clamp(min=0).fill_diagonal_(0)


def inseparable_groups(distances: Tensor, sizes: Tensor) -> Tensor:
    """Each type's group, in which every pair has enough cells to show that they do not differ."""
    at_most = distances + 2 * (1 / sizes[:, None] + 1 / sizes).sqrt()
    enough = torch.minimum(sizes[:, None], sizes) >= constants.PAIR_CELLS
    apart = torch.where(enough, at_most, 1e6).fill_diagonal_(1e6).cpu()
    if apart.min() > constants.SEPARATION_LINE:  # as is usual, which spares a slow import
        return torch.arange(len(sizes))
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    clusters = linkage(squareform(apart.numpy(), checks=False), "complete")
    return torch.from_numpy(fcluster(clusters, constants.SEPARATION_LINE, "distance") - 1).long()


def shared_out(proba: Tensor, groups: Tensor, shares: Tensor) -> Tensor:
    """Each group's probability, divided among its types by their `shares`, whatever a method made of them."""
    if int(groups.max()) + 1 == len(groups):
        return proba
    groups, shares = groups.to(proba.device), shares.to(proba.device)
    return torch.zeros_like(proba).index_add_(1, groups, proba)[:, groups] * shares


def spread_within(model: Gaussians) -> float:
    """The largest difference among cells with one label, as a multiple of all the differences between labels."""
    shares = model.sizes / model.sizes.sum()
    between = shares @ ((model.means - shares @ model.means) ** 2).sum(1)
    return float((model.factors[:, :1] ** 2).sum() / between.clamp(min=1e-12))

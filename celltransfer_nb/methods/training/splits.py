"""Choosing reference cells by type."""

import torch
from torch import Tensor

from .run import Run


def places_in_type(types: Tensor, run: Run) -> Tensor:
    """Each cell's place in a random order of its own type's cells."""
    shuffled = run.shuffled(len(types)).to(types.device)
    order, sizes = shuffled[types[shuffled].argsort(stable=True)], types.bincount()
    places = torch.empty_like(types)
    places[order] = torch.arange(len(types), device=types.device) - (sizes.cumsum(0) - sizes)[types[order]]
    return places


def stratified_sample(types: Tensor, limit: int, run: Run) -> Tensor:
    """Ascending positions of at most `limit` cells. Only the most abundant types lose any."""
    return places_in_type(types, run).argsort(stable=True)[:limit].sort().values


def labelled_sample(codes: Tensor, limit: int, run: Run) -> Tensor:
    """The same among the cells whose code is not -1."""
    labelled = (codes >= 0).nonzero()[:, 0]
    return labelled[stratified_sample(codes[labelled], limit, run)]


def folds(types: Tensor, n_folds: int, run: Run) -> Tensor:
    """A fold for each cell, with every type spread evenly. A type's first cell gets -1, so it is always trained on."""
    places = places_in_type(types, run)
    return torch.where(places > 0, (places - 1) % n_folds, -1)


def validation_split(types: Tensor, run: Run) -> tuple[Tensor, Tensor]:
    """Positions of a stratified 80:20 split."""
    held = folds(types, 5, run) == 0
    return (~held).nonzero()[:, 0], held.nonzero()[:, 0]

"""What to do about labels that the reference's own cells do not bear out."""

import torch
from torch import Tensor

from ...methods.base import Method
from ...methods.rejection.separation import inseparable_groups, separation, spread_within
from ...methods.training.values import DenseRows
from ...prepare.notes import Note, listed
from ...prepare.types.spelling import gist
from .classifier import ODD_SPREAD

NAMED_GROUPS = 8


def inseparable_types(
    method: Method, x: DenseRows, types: Tensor, names: list[str]
) -> tuple[Tensor, Tensor, list[Note]]:
    """Each type's group and its share of it, for `shared_out`. The papers' forms take every label as given."""
    sizes = types.bincount().float()
    if method.published:
        return torch.arange(len(sizes)), torch.ones(len(sizes)), []
    groups, sizes = inseparable_groups(separation(x, types, method.gaussians), sizes), sizes.cpu()
    shares, twice, unsure = torch.ones(len(sizes)), list[str](), list[str]()
    for group in (groups.bincount() > 1).nonzero()[:, 0]:
        members = (groups == group).nonzero()[:, 0]
        members = members[sizes[members].argsort(descending=True, stable=True)].tolist()
        spellings = [gist(names[member]) for member in members]
        shares[members] = 0
        for member, spelling in zip(members, spellings, strict=True):
            shares[members[spellings.index(spelling)]] += sizes[member] / sizes[members].sum()
        (twice if len(set(spellings)) == 1 else unsure).append(" and ".join(repr(names[member]) for member in members))
    return groups, shares, _notes(twice, unsure, spread_within(method.gaussians))


def _notes(twice: list[str], unsure: list[str], spread: float) -> list[Note]:
    notes = []
    if twice:
        message = (
            f"{listed(twice, NAMED_GROUPS)} are one name spelt twice, on cells that are alike. The commoner is used."
        )
        notes.append(Note("reference", "inseparable", message))
    if unsure:
        message = (
            f"The reference's own cells do not tell these types apart: {listed(unsure, NAMED_GROUPS)}. "
            "They share their probability, so such cells can be Unknown. "
            "Give them one name with label_map, or a parent with hierarchy."
        )
        notes.append(Note("reference", "inseparable", message, "warning"))
    if spread > ODD_SPREAD:
        message = (
            "Cells with one label differ far more than the labels do, as in a column of donors or conditions. "
            "Check that label_key is the column of cell types."
        )
        notes.append(Note("reference", "label column", message, "warning"))
    return notes

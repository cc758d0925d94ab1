"""Matching two references' types by their expression: each labels some of the other's cells."""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from ...methods.consensus import Consensus
from ...methods.training.run import Run
from ...prepare.labels import Labels
from ...prepare.matrix.expression import select_expression
from ...prepare.pairing import prepare
from ...prepare.types.tree import Tree
from ...results.thresholds import NOVELTY_LINE
from ..labelling.labeller import Query, fit_labeller
from ..labelling.streaming import label_all
from ..models.training import Reference, fit_classifier
from .sample import small_copy
from .sources import Source

COMPARED_CELLS = 1500
MOST = 0.5  # of a type's cells
NEARLY_ALL = 0.8
SOME = 0.03


class Proposal(NamedTuple):
    """Types of one reference that together are one type of the other."""

    parts: list[str]
    whole: str


@torch.no_grad()
def called_as(source: Source, other: Source) -> pd.DataFrame:
    """For each of a reference's types, the share of its cells that `other` knows as each of its own."""
    (cells, codes), (known, known_codes) = (small_copy(side, COMPARED_CELLS) for side in (source, other))
    known_values, values = (
        select_expression(copy, "reference", scale="scaled" if side.expression.scaled else "log1p")
        for copy, side in [(known, other), (cells, source)]
    )
    shared, query, _ = prepare(known_values, values)
    types, run = other.labels.types, Run()
    reference = Reference(shared, Labels(types, known_codes, None, []), None, [])
    classifier = fit_classifier(reference, Consensus({}, {}), run).classifier
    labeller, answers = fit_labeller(classifier, Query(query, None), Tree.flat(types), run, adapt=True)
    answers = answers or label_all(labeller, Query(query, None), run)
    # A profile has no neighbours of its own type, so its novelty says little.
    familiar = (answers.novelty <= NOVELTY_LINE) | (np.bincount(codes)[codes] < 5)
    counts = np.zeros((len(source.labels.types), len(types)))
    np.add.at(counts, (codes, answers.proba.argmax(1)), familiar & (not labeller.novelty.foreign))
    return pd.DataFrame(counts / np.bincount(codes)[:, None], source.labels.types, types)


def proposals(there: pd.DataFrame, back: pd.DataFrame, may_match: Callable[[str, str], bool]) -> Iterator[Proposal]:
    """From `called_as` both ways. A match must hold both ways, since a type that one side lacks is called something."""
    for whole in there.columns:
        mostly = there.index[there[whole] >= MOST]
        parts = [part for part in mostly if back.loc[whole, part] >= SOME and may_match(part, whole)]
        if back.loc[whole, parts].sum() >= MOST:
            yield Proposal(parts, whole)


def further_parts(there: pd.DataFrame, back: pd.DataFrame, whole: str, unnamed: Collection[str]) -> list[str]:
    """Of a type that is known to have parts. `unnamed` types are not in the ontology, so nothing says otherwise."""
    is_inside = (there[whole] >= MOST) & (back.loc[whole] >= SOME)
    return there.index[is_inside | ((there[whole] >= NEARLY_ALL) & there.index.isin(unnamed))].tolist()

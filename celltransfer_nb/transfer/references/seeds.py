"""Marker lists as a reference: the query's own cells that plainly fit a list."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from anndata import AnnData
from scipy import sparse

from ...errors import InputError
from ...methods.adaptation.neighbours import NeighbourGraph
from ...methods.marker_fit import MarkerLists
from ...methods.training.run import Run
from ...methods.training.splits import labelled_sample
from ...methods.training.values import linear, with_values
from ...prepare.genes.names import read_genes
from ...prepare.genes.space import GeneSpace, link
from ...prepare.genes.symbols import fold
from ...prepare.matrix.expression import Expression
from ...prepare.notes import Note, listed, some, spread
from ...prepare.pairing import prepare_reference
from ...results.names import MARKER_COLUMN
from ..labelling.sampling import sample_cells
from .marker_lists import Marker

MAX_SEEDS = 3000
WHOLE_TRANSCRIPTOME = 15_000  # genes
MADE_UP_LEVEL = 30  # counts per 10,000, on top of ten times the query's mean
LISTED = 40


def seed_cells(markers: list[Marker], query: Expression) -> tuple[AnnData, list[Note]]:
    """Log values, or scaled ones if the query's are, with their types in `MARKER_COLUMN`."""
    cells, run = prepare_reference(query)[0], Run()
    lists, types, missing = on_genes(markers, cells.space)
    if len(types) < 2:
        raise InputError(
            f"The query has markers of {len(types)} of the listed types, and two are needed. "
            f"It lacks {some(marker.gene for marker in missing)}, and has names like {spread(cells.space.names)}. "
            "List genes that it has, by their symbols."
        )
    _, values, _ = sample_cells(cells, None, run)
    seeds = lists.seeds(values, NeighbourGraph.fit(values, run)[1])
    rows = labelled_sample(seeds, MAX_SEEDS, run).numpy() if (seeds >= 0).any() else np.empty(0, int)
    unseen = np.setdiff1d(range(len(types)), seeds)
    labels = pd.Categorical.from_codes(np.r_[seeds.numpy()[rows], unseen], types)
    reference = AnnData(
        sparse.vstack([values[rows], _stand_ins(values, lists, unseen)], format="csr"),
        pd.DataFrame({MARKER_COLUMN: labels}).rename(index=str),
        pd.DataFrame(index=cells.space.names),
    )
    sizes = Counter(types[seed] for seed in seeds.tolist() if seed >= 0)
    return reference, [*_gene_notes(missing, types), *_seed_notes(sizes, types, len(seeds))]


def on_genes(markers: Sequence[Marker], space: GeneSpace) -> tuple[MarkerLists, list[str], list[Marker]]:
    """The lists that have a marker among these genes, their types, and the markers that are not there."""
    gene_of, _ = pd.factorize(fold([marker.gene for marker in markers]))
    names = [markers[first].gene for first in np.unique(gene_of, return_index=True)[1]]
    links = link(read_genes(pd.DataFrame(index=names), "marker list")[0], space)
    columns, places = np.unique(links.slots, return_inverse=True)
    members = torch.zeros(len(columns), len(names))
    members[places, links.columns] = 1
    is_found = np.isin(gene_of, links.columns)
    found = [marker for marker, there in zip(markers, is_found, strict=True) if there]
    types = list(dict.fromkeys(marker.type for marker in found if marker.sign > 0))
    # A gene that is missing from a whole transcriptome was filtered out as silent. From a panel, it was not measured.
    weights = np.where(is_found, 1, min(1, len(space) / WHOLE_TRANSCRIPTOME))
    signs = torch.zeros(len(types), len(names))
    for marker, gene, weight in zip(markers, gene_of, weights, strict=True):
        if marker.type in types:
            signs[types.index(marker.type), gene] = marker.sign * weight
    missing = [marker for marker, there in zip(markers, is_found, strict=True) if not there]
    return MarkerLists(torch.from_numpy(columns).long(), members, signs), types, missing


def _stand_ins(values: sparse.csr_array, lists: MarkerLists, unseen: np.ndarray) -> sparse.csr_array:
    """For each type with no seeds, the query's mean cell with only that type's markers, so that it stays a type."""
    counts, columns = np.tile(with_values(values, linear).mean(0), (len(unseen), 1)), lists.columns.numpy()
    is_own = ((lists.signs[unseen] > 0).float() @ lists.members.T > 0).numpy()
    counts[:, columns] = is_own * (10 * counts[:, columns] + MADE_UP_LEVEL)
    return sparse.csr_array(np.log1p(counts, dtype=np.float32))


def _gene_notes(missing: list[Marker], types: list[str]) -> list[Note]:
    notes = []
    if missing:
        genes = some(dict.fromkeys(marker.gene for marker in missing), LISTED)
        notes.append(Note("both", "markers", f"The query lacks these markers, which were left out: {genes}."))
    if lost := list(dict.fromkeys(marker.type for marker in missing if marker.type not in types)):
        message = f"The query has no marker of {some(lost, LISTED)}, so no cell gets that name. Check their spelling."
        notes.append(Note("both", "markers", message, "warning"))
    return notes


def _seed_notes(sizes: Counter[str], types: list[str], n_cells: int) -> list[Note]:
    if not sizes:
        message = "No group of the query's cells fits a marker list. Check that the lists are for this tissue."
        return [Note("both", "markers", message, "warning")]
    counts = listed([f"{name} ({size:,})" for name, size in sizes.most_common()], LISTED)
    message = f"Of {n_cells:,} query cells, {sizes.total():,} plainly fit a list and serve as the reference: {counts}."
    if unseen := [name for name in types if name not in sizes]:
        message += f" No group plainly fits {some(unseen, LISTED)}."
    return [Note("reference", "markers", message)]

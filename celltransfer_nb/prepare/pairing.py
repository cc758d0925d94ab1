"""Putting a reference and a query on the same genes and the same kind of scale."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ..errors import InputError
from .cells import Cells
from .genes.names import read_genes
from .genes.space import GeneSpace, Links, differ_in_species, link, species_of
from .genes.species import SPECIES
from .matrix.expression import Expression
from .matrix.footing import in_form, is_centred, only_scaled, scaled_alike
from .notes import Note, some, spread

MIN_SHARED = 50
MIN_PANEL = 10  # enough where both sides measure the same small panel
FEW_SHARED = 150


def prepare(reference: Expression, query: Expression) -> tuple[Cells, Cells, list[Note]]:
    """Both sides on their shared genes. The notes are the whole report on matrices and genes."""
    reference, query, scaling = scaled_alike(reference, query)
    whole = GeneSpace.of(reference.genes, scaled=reference.scaled, partner=query.genes)
    links = link(query.genes, whole)
    matching = _describe(links, query, whole, "reference")
    shared = links.reached(len(whole))
    space = whole.keep(shared)
    notes = [*_side_notes(reference), *_side_notes(query), *scaling, *matching]
    query_cells = Cells(query, space, links.columns, np.cumsum(shared)[links.slots] - 1)
    return Cells(reference, space, space.members.columns, space.slots), query_cells, notes


def prepare_reference(reference: Expression, genes: Iterable[str] | None = None) -> tuple[Cells, list[Note]]:
    """The reference on all its genes, or on those that match a list of names or ids."""
    wanted = None if genes is None else read_genes(pd.DataFrame(index=list(genes)), "gene list")[0]
    space = GeneSpace.of(reference.genes, scaled=reference.scaled, partner=wanted)
    if wanted is not None:
        listed = link(wanted, space).reached(len(space))
        if listed.sum() < MIN_PANEL:
            raise InputError(
                f"Only {listed.sum()} of the listed genes ({spread(wanted.names)}) are in the reference "
                f"({spread(space.names)}), and {MIN_PANEL} are needed."
            )
        space = space.keep(listed)
    if len(space) < MIN_PANEL:
        raise InputError(
            f"The {reference.side} has only {len(space)} genes ({some(space.names)}); {MIN_PANEL} are needed."
        )
    return Cells(reference, space, space.members.columns, space.slots), _side_notes(reference)


def prepare_query(query: Expression, space: GeneSpace) -> tuple[Cells, list[Note]]:
    """The query on a trained model's genes. Those it lacks are columns of zeros."""
    fitting = in_form(query, scaled=space.scaled)
    if fitting is None and space.scaled:
        raise InputError(
            "The model was trained on scaled values, and the query has none. "
            "Train on the reference's counts or log data, or scale the query as the reference was."
        )
    if fitting is None:
        raise only_scaled(query, "the model was trained on counts or log data")
    if space.scaled and not query.scale.is_given and is_centred(fitting):
        raise InputError(
            "The model was trained on scaled values, and the query was scaled by itself. Where their mixes of types "
            "differ, that gives wrong labels. Use the reference instead of the model, or train on its counts. "
            "If both sides hold a similar mix of types, you can pass scale='scaled'."
        )
    links = link(fitting.genes, space)
    notes = [*_side_notes(fitting), *_describe(links, fitting, space, "model")]
    return Cells(fitting, space, links.columns, links.slots), notes


def _side_notes(expression: Expression) -> list[Note]:
    names = pd.Index(expression.genes.names, dtype=object)
    if names.is_unique:
        return expression.notes
    repeated = sorted(set(names[names.duplicated()]))
    rule = "averaged" if expression.scaled else "summed"
    message = f"{len(repeated):,} gene names occur more than once, and their values were {rule}: {some(repeated)}."
    return [*expression.notes, Note(expression.side, "duplicates", message)]


def _describe(links: Links, query: Expression, space: GeneSpace, other: str) -> list[Note]:
    """How the genes were matched. Raises InputError if too few were."""
    shared = links.reached(len(space))
    n_shared, sizes = int(shared.sum()), (len(space.members), len(query.genes))
    summary = f"{n_shared:,} of the {other}'s {sizes[0]:,} genes are among the query's {sizes[1]:,}"
    unmatched = query.genes.names[~np.isin(query.genes.columns, links.columns)]
    names = [
        side if len(side) else every
        for side, every in ((space.names[~shared], space.names), (unmatched, query.genes.names))
    ]
    examples = f"The {other} has names like {spread(names[0])}; the query has {spread(names[1])}."
    same_panel = n_shared >= max(MIN_PANEL, 0.8 * max(sizes))
    whole_panel = n_shared >= max(MIN_PANEL, 0.8 * min(sizes))
    if n_shared < MIN_SHARED and not whole_panel:
        raise InputError(
            f"Too few shared genes: {summary}, and {MIN_SHARED} are needed. {examples} "
            "Give both sides gene symbols or Ensembl ids, with genes as columns. "
            f"Orthologues are known for {', '.join(SPECIES)}; ct.with_orthologues takes a table for others."
        )
    ways = "; ".join(f"{count:,} {how}" for how, count in links.found.items())
    notes = [Note("both", "genes", f"{summary}: {ways}.")]
    if differ_in_species(space, query.genes):
        ours, theirs = (" with ".join(species_of(genes)) for genes in (space, query.genes))
        message = (
            f"The {other} is {ours} and the query is {theirs}, so genes were matched "
            "through orthologues. Several genes with one orthologue were summed."
        )
        notes.append(Note("both", "species", message))
    if not same_panel and (n_shared < FEW_SHARED or n_shared < 0.2 * min(sizes)):
        notes.append(Note("both", "genes", f"Only {summary}, so labels may be poor. {examples}", "warning"))
    return notes

"""Genes under another species' names, from a user's own table of orthologues."""

import warnings
from collections.abc import Mapping

import numpy as np
import pandas as pd
from anndata import AnnData

from ...errors import InputError
from ..lazy import copied, in_memory
from ..notes import some, spread
from .names import Genes, read_genes
from .symbols import fold, text_array


def with_orthologues(adata: AnnData, table: pd.DataFrame | Mapping[str, str]) -> AnnData:
    """A copy of the cells in which each gene has the name of its orthologue in another species.

    Human, mouse, pig, macaque and zebrafish are matched without this.

    Parameters
    ----------
    adata
        The query or the reference. It is not changed.
    table
        Two columns of symbols or Ensembl ids, one for each species, as Ensembl's BioMart exports them; or a
        dictionary. The column that names more of these cells' genes is taken as theirs, and in a tie the first.

    Returns
    -------
    The cells, with only the genes that have an orthologue, in `X`, the layers and `.raw`. Genes that share an
    orthologue share its name, and `annotate` sums them. A gene with several takes the one of its own name, or else
    the first. The text columns of `var`, which hold the old names and ids, are dropped.
    """
    if not isinstance(adata, AnnData):
        raise InputError(f"with_orthologues takes an AnnData, not {type(adata).__name__}. ct.read(path) opens a file.")
    pairs = _read_pairs(table)
    columns, var = _translated(in_memory(adata.var), pairs)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Variable names are not unique")
        cells = adata if not adata.isbacked else copied(adata)
        cells = copied(cells[:, columns])
        cells.var = var
        if cells.raw is not None:
            columns, var = _translated(in_memory(cells.raw.var), pairs)
            cells.raw = AnnData(cells.raw.X[:, columns], var=var)
    return cells


def _read_pairs(table: pd.DataFrame | Mapping[str, str]) -> list[np.ndarray]:
    """Both columns as text, without the rows in which one is blank."""
    if isinstance(table, Mapping | pd.Series):
        table = pd.DataFrame(list(table.items()), columns=["gene", "orthologue"]).explode("orthologue")
    if not isinstance(table, pd.DataFrame):
        raise InputError(
            f"The orthologues must be a table or a dictionary, not {type(table).__name__}. "
            "pandas.read_csv(path) opens a table."
        )
    if table.shape[1] != 2:
        raise InputError(
            f"The table of orthologues needs two columns, one for each species, and has {some(table.columns, 8)}. "
            "Choose them as in table[['Gene name', 'Human gene name']]."
        )
    rows = [[str(name).strip() for name in row] for row in table.dropna().to_numpy()]
    rows = [row for row in rows if all(row)]
    return [text_array([row[side] for row in rows]) for side in (0, 1)]


def _translated(var: pd.DataFrame, pairs: list[np.ndarray]) -> tuple[np.ndarray, pd.DataFrame]:
    """The columns that have an orthologue, and their new var."""
    genes, _ = read_genes(var, "data")
    # Letter case may be all that tells a rat's column from a human's, so it counts here.
    own_names = {*genes.names, *genes.ids, *genes.aliases}
    old, new = sorted(pairs, key=lambda names: -len(own_names.intersection(names)))
    names = _new_names(genes, old, new)
    found = pd.notna(names)
    if not found.any():
        raise InputError(
            f"The table of orthologues has none of these genes. They have names like {spread(genes.names)}; "
            f"the table has {spread(old)} in one column, and {spread(new)} in the other."
        )
    kept = var.iloc[genes.columns[found]].select_dtypes(["number", "bool"])
    return genes.columns[found], kept.set_axis(pd.Index(names[found], dtype=object))


def _new_names(genes: Genes, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Each gene's orthologue, or None. The surest kind of match is written last."""
    order = np.argsort(fold(old) != fold(new), kind="stable")[::-1]  # so that a gene's best row is written last too
    old, new = old[order], new[order]
    without_versions = [name.split(".")[0] for name in old]
    names = np.full(len(genes), None, object)
    for ours, theirs in (
        (genes.folded, fold(old)),
        (genes.aliases, old),
        (genes.names, old),
        (genes.ids, without_versions),
    ):
        orthologue_of = dict(zip(theirs, new, strict=True))
        names = text_array([orthologue_of.get(key, name) for key, name in zip(ours, names, strict=True)])
    return names

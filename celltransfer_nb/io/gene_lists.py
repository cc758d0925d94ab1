"""One list of genes for samples whose lists differ."""

import warnings
from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse

from ..errors import InputError, InputWarning
from ..prepare.notes import some, spread

MissingGenes = Literal["drop", "zero"]
_ID_COLUMN = "gene_ids"
_LEAST_SHARED = 0.5  # of the shorter list; fewer means another species, or another kind of name


def common_genes(lists: dict[str, pd.DataFrame], missing: MissingGenes) -> tuple[pd.DataFrame, list[sparse.csr_array]]:
    """The joined table of genes, and for each sample's table a matrix that moves its columns into place."""
    by_id = all(_ID_COLUMN in var and var[_ID_COLUMN].is_unique for var in lists.values())
    keys = {name: _numbered(var[_ID_COLUMN] if by_id else var.index) for name, var in lists.items()}
    _check_alike(lists, keys)
    every = pd.Index(np.concatenate(list(keys.values())))
    is_first = ~every.duplicated()
    is_shared = every.map(every.value_counts()).to_numpy() == len(lists)
    var = pd.concat(lists.values(), join="inner")
    if missing == "drop" and not is_shared.all():
        _warn(var.index[is_first & ~is_shared], int((is_first & is_shared).sum()))
    kept = is_first if missing == "zero" else is_first & is_shared
    return var[kept], [_moves(every[kept].get_indexer(own), int(kept.sum())) for own in keys.values()]


def _numbered(names: pd.Index | pd.Series) -> pd.Index:
    """The second gene of a name is matched with the second."""
    text = pd.Series(names.astype(str).to_numpy(object))
    return pd.Index(text + "\n" + text.groupby(text).cumcount().astype(str))


def _check_alike(lists: dict[str, pd.DataFrame], keys: dict[str, pd.Index]) -> None:
    longest = max(keys, key=lambda name: len(keys[name]))
    for name, own in keys.items():
        if (n_shared := own.isin(keys[longest]).sum()) < _LEAST_SHARED * len(own):
            ours, theirs = (spread(lists[one].index.to_numpy()) for one in (name, longest))
            raise InputError(
                f"The samples {name!r} and {longest!r} share only {n_shared:,} gene names: the first has {ours}, and "
                f"the second {theirs}. Give them the same kind of names, or label each by itself."
            )


def _warn(partial: pd.Index, n_shared: int) -> None:
    message = (
        f"{len(partial):,} genes are listed in only some of the samples ({some(partial, 3)}). They were left out, and "
        f"the {n_shared:,} that all have were kept. If each sample lacks only genes in which it had hardly any counts, "
        "keep them all with missing_genes='zero' (--missing-genes zero)."
    )
    warnings.warn(message, InputWarning, stacklevel=6)


def _moves(places: np.ndarray, n_genes: int) -> sparse.csr_array:
    kept = np.flatnonzero(places >= 0)
    entries = kept.astype(np.int32), places[kept].astype(np.int32)
    return sparse.csr_array((np.ones(len(kept), np.float32), entries), (len(places), n_genes))

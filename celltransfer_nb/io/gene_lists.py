"""One list of genes for samples whose lists differ."""

from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse

from ..errors import InputError
from ..prepare.notes import some, spread

MissingGenes = Literal["drop", "zero"]
_ID_COLUMN = "gene_ids"
_LEAST_SHARED = 0.5  # of the shorter list; fewer means another species, or another kind of name


def common_genes(
    lists: dict[str, pd.DataFrame], missing: MissingGenes
) -> tuple[pd.DataFrame, list[sparse.csr_array], str]:
    """The joined table of genes, and for each sample's table a matrix that moves its columns into place.

    The text says what was left out, or is empty.
    """
    keys = _keys(lists)
    _check_alike(lists, keys)
    every = pd.Index(np.concatenate(list(keys.values())))
    is_first = ~every.duplicated()
    is_shared = every.map(every.value_counts()).to_numpy() == len(lists)
    var = pd.concat(lists.values(), join="inner")
    kept = is_first if missing == "zero" else is_first & is_shared
    n_kept, left_out = int(kept.sum()), var.index[is_first & ~kept]
    moves = [_moves(every[kept].get_indexer(own), n_kept) for own in keys.values()]
    return var[kept], moves, _left_out(left_out, n_kept) if len(left_out) else ""


def _keys(lists: dict[str, pd.DataFrame]) -> dict[str, pd.Index]:
    """Ids outlast the renaming of genes between releases, so they are used unless the names agree better."""
    kinds = [{name: _numbered(var.index) for name, var in lists.items()}]
    if all(_ID_COLUMN in var for var in lists.values()):
        kinds.insert(0, {name: _numbered(var[_ID_COLUMN]) for name, var in lists.items()})
    return max(kinds, key=lambda keys: len(set.intersection(*map(set, keys.values()))))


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


def _left_out(partial: pd.Index, n_shared: int) -> str:
    return (
        f"{len(partial):,} genes are listed in only some of the samples ({some(partial, 3)}). They were left out, and "
        f"the {n_shared:,} that all have were kept. If each sample lacks only genes in which it had hardly any counts, "
        "keep them all with missing_genes='zero' (--missing-genes zero)."
    )


def _moves(places: np.ndarray, n_genes: int) -> sparse.csr_array:
    kept = np.flatnonzero(places >= 0)
    entries = kept.astype(np.int32), places[kept].astype(np.int32)
    return sparse.csr_array((np.ones(len(kept), np.float32), entries), (len(places), n_genes))

import pandas as pd
from scipy import sparse


def table_of(cells):
    """`to_df` gives sparse columns from anndata 0.14 on."""
    values = cells.X.toarray() if sparse.issparse(cells.X) else cells.X
    return pd.DataFrame(values, cells.obs_names, cells.var_names)

"""The figures that the two papers report, to set beside your own."""

import pandas as pd

NAN = float("nan")
# JIND: Table 1a of Goyal et al. 2022. TripletCell: the text of Liu et al. 2023, which gives two figures as numbers.
FIGURES = [
    ("Baron to Muraro", "JIND (paper)", 0.963, 0.05, 0.979, 0.964),
    ("Baron to Muraro", "JIND+ (paper)", 0.963, 0.02, 0.971, 0.965),
    ("Baron to Segerstolpe", "JIND (paper)", 0.995, 0.05, 1.0, 0.995),
    ("Baron to Segerstolpe", "JIND+ (paper)", 0.997, 0.02, 1.0, 0.997),
    ("3' to 5'", "JIND (paper)", 0.966, 0.08, 0.968, 0.966),
    ("3' to 5'", "JIND+ (paper)", 0.973, 0.06, 0.984, 0.972),
    ("across protocols", "TripletCell (paper)", NAN, 0.183, 0.80, NAN),
    ("across species", "TripletCell (paper)", NAN, 0.001, 0.99, NAN),
]


def published(*pairs: str) -> pd.DataFrame:
    """The papers' own figures, in the columns of `benchmark`. They were measured on the papers' full data.

    TripletCell's accuracy leaves out rejected cells, so it stands under `effective`. Across protocols it is "about
    80%" over 42 pairs of PbmcBench; across species it is for three broad types of brain cell, human to mouse.

    Parameters
    ----------
    pairs
        Any of "Baron to Muraro", "Baron to Segerstolpe", "3' to 5'", "across protocols" and "across species".
        By default, all.
    """
    table = pd.DataFrame(FIGURES, columns=["pair", "method", "raw", "rejected", "effective", "weighted_f1"])
    return table.set_index("pair").loc[list(pairs)].reset_index() if pairs else table

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from celltransfer_nb.results.categories import codes_in, used_only

SIZES = st.sampled_from([0, 1, 5, 126, 127, 128, 300])


@given(n_own=SIZES, n_wanted=SIZES, seed=st.integers(0, 9))
def test_the_fast_paths_give_what_pandas_does_on_both_sides_of_one_byte(n_own, n_wanted, seed):
    rng = np.random.default_rng(seed)
    own, wanted = ([f"name {number}" for number in rng.permutation(size)] for size in (n_own, n_wanted))
    values = pd.Categorical.from_codes(rng.integers(-1, n_own, 400), pd.Index(own, dtype=str))
    assert np.array_equal(codes_in(values, wanted), values.set_categories(wanted).codes)
    pd.testing.assert_extension_array_equal(used_only(values.codes, own), values.remove_unused_categories())

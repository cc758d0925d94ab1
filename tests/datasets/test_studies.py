import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import celltransfer_nb as ct
from celltransfer_nb.datasets import studies
from tests.simulate import simulate

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::FutureWarning")


def fingerprint(cells):
    """Each cell's labels and a weighted sum of its values, whatever the order of the cells."""
    weights = np.random.default_rng(0).random(cells.n_vars)
    table = cells.obs[["cell_type", "published_label"]].astype(str).assign(total=cells.X.astype(float) @ weights)
    return table.sort_values("total", ignore_index=True)


@pytest.mark.parametrize(
    ("loader", "expected"),
    [
        ("pancreas", {"muraro": ("muraro", None), "segerstolpe": ("segerstolpe", None)}),
        ("pbmc", {"3p": ("pbmc_10x", "3pv2"), "5p": ("pbmc_10x", "5p"), "3p_v1": ("pbmc_10x", "3pv1")}),
        ("kang", {"control": ("kang", "CTRL"), "stimulated": ("kang", "STIM")}),
    ],
)
def test_workshop_data_loads_as_published(real_files, shared, tmp_path, loader, expected):
    loaded = getattr(ct.datasets, loader)()
    for name, (file, batch) in expected.items():
        known = ad.read_h5ad(shared / "data" / f"{file}.h5ad")
        known = known[known.obs["batch"] == batch] if batch else known
        assert list(loaded[name].var_names) == list(known.var_names)
        pd.testing.assert_frame_equal(fingerprint(loaded[name]), fingerprint(known))
        loaded[name].write_h5ad(tmp_path / f"{name}.h5ad")
    assert all("et al." in cells.uns["credit"] for cells in loaded.values())


def scib_stand_in(layout=np.asarray):
    cells = simulate(240, types=("alpha", "beta", "activated_stellate"))
    protocols = ["celseq", "celseq2", "smartseq2", "inDrop1", "inDrop2", "inDrop3", "inDrop4", "smarter"]
    obs = pd.DataFrame({"celltype": cells.obs["cell_type"], "tech": pd.Categorical(np.repeat(protocols, 30))})
    counts = cells.X.toarray() * np.float32(1.002)
    return ad.AnnData(np.log1p(counts), obs, cells.var, layers={"counts": layout(counts)})


def serve(mirror, name, cells):
    cells.write_h5ad(mirror.folder / name)
    mirror.pin(name)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
def test_paper_size_pancreas_is_read_in_chunks_from_the_counts(mirror, monkeypatch, layout):
    monkeypatch.setattr(studies, "ROWS_PER_READ", 25)
    serve(mirror, "scib_pancreas.h5ad", scib_stand_in(layout))
    loaded, counts = ct.datasets.pancreas(size="paper"), scib_stand_in().layers["counts"]
    for name, rows in {"muraro": slice(30, 60), "segerstolpe": slice(60, 90), "baron": slice(90, 210)}.items():
        np.testing.assert_array_equal(loaded[name].X.toarray(), counts[rows])
    assert loaded["baron"].obs["donor"].nunique() == 4
    assert set(loaded["baron"].obs["cell_type"]) == {"alpha", "beta", "stellate"}


@pytest.mark.parametrize("part", ["counts", "tech", "smartseq2"])
def test_another_layout_is_refused(mirror, part):
    cells = scib_stand_in()
    cells = cells[cells.obs["tech"] != part].copy()
    cells.layers.pop(part, None)
    cells.obs = cells.obs.drop(columns=part, errors="ignore")
    serve(mirror, "scib_pancreas.h5ad", cells)
    with pytest.raises(ct.InputError, match=f"layout.*{part}"):
        ct.datasets.pancreas(size="paper")


def test_paper_size_pbmc_takes_the_larger_batch_for_3_prime(mirror):
    cells = simulate(100, types=("Monocyte_CD14", "Monocyte_FCGR3A", "NK cell"))
    scaled = cells.X.toarray() - cells.X.toarray().mean(0)
    obs = pd.DataFrame({"Cell type": cells.obs["cell_type"], "batch": np.repeat([0, 1], [45, 55])})
    serve(mirror, "PBMC.merged.h5ad", ad.AnnData(scaled, obs, cells.var))
    loaded = ct.datasets.pbmc(size="paper")
    np.testing.assert_array_equal(loaded["3p"].X, scaled[45:])
    assert set(loaded["5p"].obs["cell_type"]) == {"CD14 Mono", "CD16 Mono", "NK cell"}


def test_a_wrong_size_downloads_nothing(mirror):
    with pytest.raises(ct.InputError, match="'workshop' or 'paper'"):
        ct.datasets.pbmc(size="full")
    assert not mirror.requests

import base64
import re

import celltransfer_nb as ct
from tests.widgets.long_names import TERMS, query_of


def test_a_report_grows_no_faster_than_the_types_and_leaves_out_no_type_s_markers(tmp_path):
    sizes = {}
    for n_types in (65, 130):
        query = query_of(TERMS[:n_types].tolist(), cells_per_type=12)
        path = ct.report(query, tmp_path / "page.html", truth_key="cell_type", sample_key="donor")
        sizes[n_types] = path.stat().st_size
    assert sizes[130] < min(4e6, 2.1 * sizes[65])

    section = path.read_text(encoding="utf-8").partition("<h2>Markers")[2].partition("<h2>")[0]
    drawn = "".join(base64.b64decode(picture).decode() for picture in re.findall(r'base64,([^"]+)"', section))
    markers = ct.markers(query)
    assert set(re.findall(r">(GENE\d+)<", drawn)) == set(
        markers["gene"][markers["type"].isin(query.obs["celltransfer"])]
    )

"""Rebuild the bundled Cell Ontology from a PyPI wheel: `python -m scripts.build_ontology`."""

import json
import tempfile
from pathlib import Path

import numcodecs
import pandas as pd

from celltransfer_nb.datasets.bundled import DATA
from scripts.build_data import GZIP, fetch

REQUIREMENT = "cellxgene-ontology-guide==1.11.1"
SHA256 = "621276831bc021aab348f4d6119fad033282dff3126a8f2dbe8b293fbce68aca"
MEMBER = "cellxgene_ontology_guide/data/CL-ontology-v2026-03-26.json.zst"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        terms = json.loads(numcodecs.Zstd().decode(fetch(REQUIREMENT, SHA256, Path(scratch)).read(MEMBER)))
    rows = [
        {
            "id": term_id,
            "term": term["label"],
            "parents": "|".join(sorted(above for above, steps in term["ancestors"].items() if steps == 1)),
            "synonyms": "|".join(term.get("synonyms", [])),
        }
        for term_id, term in sorted(terms.items())
        if not term["deprecated"]
    ]
    pd.DataFrame(rows).to_csv(DATA / "ontology.csv.gz", index=False, compression=GZIP)


if __name__ == "__main__":
    main()

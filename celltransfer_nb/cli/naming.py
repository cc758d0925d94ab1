"""The options that say what a reference's cells are, as Python takes them."""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError
from ..io.name_table import read_name_table


def naming(arguments: Namespace) -> dict[str, Any]:
    keys, hierarchy = arguments.label_key, getattr(arguments, "hierarchy", None)
    options = {"label_key": keys[0] if keys and len(keys) == 1 else keys}
    if hierarchy is not None:
        options["hierarchy"] = hierarchy if hierarchy == "ontology" else _read_hierarchy(Path(hierarchy))
    if arguments.label_map is not None:
        options["label_map"] = _read_label_map(arguments.label_map, arguments.encoding)
    return options


def _read_hierarchy(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        form = '{"T": ["CD4 T", "CD8 T"]}'
        raise InputError(f"--hierarchy takes ontology, or a JSON file such as {form}. {error}") from error


def _read_label_map(path: Path, encoding: str | None) -> pd.DataFrame | dict[str, str]:
    table = read_name_table(path, encoding).rename(columns=str.lower)
    if not {"type", "name"} <= set(table.columns):
        raise InputError(f"{path} needs the columns type and name, for each old name and its new one.")
    return table if "reference" in table else dict(zip(table["type"], table["name"], strict=True))

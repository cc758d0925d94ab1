"""Which of a query's names a run may write: those that are free, and those that an earlier run wrote."""

from anndata import AnnData

from ..errors import InputError
from ..prepare.lazy import in_memory
from ..prepare.notes import some
from ..prepare.types.tree import Tree
from .columns import Columns
from .names import CALL, COLUMNS, DEFAULT_KEY, FORMAT_2_COLUMNS, FORMAT_3_COLUMNS, array_names
from .tree_columns import level_fields


def check_writable(query: AnnData, key: str, tree: Tree, references: list[str], *, copy: bool) -> None:
    """Refuse a key that would replace data which an earlier run did not write, or that no file could hold."""
    if query.isbacked and query.is_view and not copy:
        raise InputError("A subset of a backed file cannot hold new fields. Pass copy=True, or call its .to_memory().")
    if not isinstance(key, str) or not key or "/" in key:
        raise InputError(f"key_added is {key!r}, but must be a name without a slash.")
    columns = Columns(query, key)
    if taken := [*_users_own(columns), *_users_own_extras(columns, _extra_fields(tree, references))]:
        raise InputError(
            f"The query already has its own {some(taken)}, which would be replaced. Choose another key_added."
        )


def earlier_extras(columns: Columns) -> list[str]:
    """The `obs` keys that an earlier run wrote for its levels, ids or several references."""
    if not columns.has_tree:
        return []
    earlier = Columns(AnnData(obs=in_memory(columns.query.obs), uns=columns.query.uns), columns.key)
    return [earlier.name(field) for field in _extra_fields(earlier.tree, list(earlier.calls))]


def _extra_fields(tree: Tree, references: list[str]) -> list[str]:
    fields = []
    if tree.has_levels:
        fields += ["parent", *level_fields(tree)]
    if tree.ids:
        fields.append("ontology_id")
    if len(references) > 1:
        fields += ["support", *(CALL + name for name in references)]
    return [*fields, "tree_path"] if fields else []


def _users_own_extras(columns: Columns, fields: list[str]) -> list[str]:
    present = [columns.name(field) for field in fields if columns.has(field)]
    return [title for title in present if title not in earlier_extras(columns)]


def _users_own(columns: Columns) -> list[str]:
    """The names that a run would write, and that hold something which no earlier run wrote."""
    query, key, arrays = columns.query, columns.key, array_names(columns.key)
    taken = []
    if not columns.has("rejection"):  # so no run has written format 2 here
        taken += [columns.name(field) for field in FORMAT_2_COLUMNS if columns.has(field)]
    has_record = "thresholds" in columns.record.entries
    if has_record or (columns.has("best") and columns.has("unadapted")):  # joining samples can drop the record
        return taken
    if key in query.uns or (key in query.obs and not columns.has("best")):
        taken.append(key)
    if key != DEFAULT_KEY and arrays["unadapted_embedding"] not in query.obsm:
        taken += [
            columns.name(field)
            for field in COLUMNS
            if field not in ("manual", *FORMAT_3_COLUMNS) and columns.has(field)
        ]
        taken += [name for name in arrays.values() if name in query.obsm]
    return list(dict.fromkeys(taken))

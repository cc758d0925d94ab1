"""What the fields of an annotated query, and their fixed values, are called."""

FORMAT_VERSION = 4
DEFAULT_KEY = "celltransfer"
UNKNOWN = "Unknown"
MARKER_COLUMN = "markers"  # the `label_key` that is recorded where marker lists were the reference
UNSURE, NOVEL, EMPTY, CORRECTED, DOUBLET, SPREAD = REASONS = (
    "unsure between types",
    "unlike the reference",
    "too few counts",
    "corrected by a person",
    "likely doublet",
    "spread from a correction",
)
OVERRULED = (CORRECTED, SPREAD)  # the reasons of labels that are not the model's
FORMAT_2_COLUMNS = ("doublet_of", "rejection", "history", "origin", "model")
FORMAT_3_COLUMNS = ("parent", "tree_path", "ontology_id", "support")  # only with levels, ids or several references
CALL = "from_"  # and a reference's name, for its own guesses
COLUMNS = (
    "best",
    "unadapted",
    "confidence",
    "novelty",
    "n_genes",
    "manual",
    "id",
    "reason",
    "group",
    *FORMAT_2_COLUMNS,
    *FORMAT_3_COLUMNS,
)


def array_names(key: str) -> dict[str, str]:
    """The `obsm` key of each array."""
    return {
        "proba": f"{key}_proba",
        "sets": f"{key}_set",
        "components": f"{key}_pca",
        "embedding": f"X_{key}",
        "unadapted_embedding": f"X_{key}_unadapted",
        "lineage_confidence": f"{key}_lineage_confidence",
        "lineage_novelty": f"{key}_lineage_novelty",
    }

"""What the fields of an annotated query, and their fixed values, are called."""

FORMAT_VERSION = 2
DEFAULT_KEY = "celltransfer"
UNKNOWN = "Unknown"
UNSURE, NOVEL, EMPTY, CORRECTED, DOUBLET = REASONS = (
    "unsure between types",
    "unlike the reference",
    "too few counts",
    "corrected by a person",
    "likely doublet",
)
FORMAT_2_COLUMNS = ("doublet_of", "rejection", "history", "origin", "model")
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
)


def array_names(key: str) -> dict[str, str]:
    """The `obsm` key of each array."""
    return {
        "proba": f"{key}_proba",
        "sets": f"{key}_set",
        "components": f"{key}_pca",
        "embedding": f"X_{key}",
        "unadapted_embedding": f"X_{key}_unadapted",
    }

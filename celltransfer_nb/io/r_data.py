"""Finding the cells in an .rds or .RData file."""

from pathlib import Path

from anndata import AnnData

from ..errors import InputError
from ..prepare.genes.symbols import known_share
from ..prepare.notes import some
from . import r_objects as r
from .bioconductor import is_experiment, read_experiment
from .faults import cause_of
from .seurat import is_seurat, read_seurat

R_SUFFIXES = (".rds", ".rda", ".rdata", ".robj")
MAX_R_BYTES = 5_000_000_000
EXPORT_FROM_R = (
    "In R, export a Seurat object with DropletUtils::write10xCounts('cells', GetAssayData(obj, layer = 'counts')) and "
    "write.csv(obj[[]], 'labels.csv'), or a SingleCellExperiment with zellkonverter::writeH5AD(sce, 'cells.h5ad')."
)


def read_r_file(path: Path) -> AnnData:
    """Its one Seurat object or SingleCellExperiment; failing that, its one matrix."""
    objects = _objects(path)
    found = {name: node for name, node in objects.items() if is_seurat(node) or is_experiment(node)}
    found = found or {name: node for name, node in objects.items() if _is_named_matrix(node)}
    if not found:
        raise InputError(
            f"{path.name} holds no Seurat object, SingleCellExperiment or matrix with gene names. "
            "In R, save one of those with saveRDS(obj, 'cells.rds')."
        )
    if len(found) > 1:
        raise InputError(
            f"{path.name} holds several sets of cells ({some(found, 12)}). "
            "In R, save each by itself with saveRDS, or merge them first."
        )
    (node,) = found.values()
    if slots := r.matrix(node):
        cells = r.as_cells(slots)
        is_turned = known_share(cells.obs_names) > known_share(cells.var_names) + 0.1
        return AnnData(cells.X.T.tocsr(), cells.var, cells.obs) if is_turned else cells
    return read_seurat(node, path.name) if is_seurat(node) else read_experiment(node, path.name)


def _objects(path: Path) -> dict[str, r.Node]:
    """With the entries of plain lists, in which people keep a study's samples."""
    if path.stat().st_size > MAX_R_BYTES:
        raise InputError(f"{path.name} is over the limit of {MAX_R_BYTES / 1e9:g} GB for R files. {EXPORT_FROM_R}")
    try:
        objects = r.load(path)
    except (NotImplementedError, EOFError, LookupError, ValueError, RecursionError) as error:
        raise InputError(
            f"{path.name} cannot be read as an R file ({cause_of(error)}). Copy it again if it may be cut off. "
            + EXPORT_FROM_R
        ) from error
    for name, node in list(objects.items()):
        if not r.class_of(node):
            objects |= {f"{name}${entry}".removeprefix("$"): part for entry, part in r.items(node).items()}
    return objects


def _is_named_matrix(node: r.Node) -> bool:
    slots = r.matrix(node)
    return bool(slots and slots.Dimnames[0])

"""The genes that a query's novelty is judged on."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from ...methods import constants
from ...methods.adaptation.neighbours import NeighbourGraph
from ...methods.rejection.novelty import Genes
from ...prepare.cells import Cells
from ...prepare.genes.lineage_markers import marked_lineages
from ..models.classifier import Classifier


def genes_for_novelty(classifier: Classifier, graph: NeighbourGraph, cells: Cells, rows: np.ndarray) -> Genes:
    """`rows` are the sampled ones of `cells`."""
    present = torch.from_numpy(cells.present)
    variable = torch.zeros_like(present)
    variable[classifier.profile.most_variable(constants.N_GENES, constants.BETWEEN_TYPES)] = True
    variable[graph.genes] = True
    marked = marked_lineages(classifier.space)
    if classifier.space.scaled:  # such values no longer tell a gene that all cells have from one that none has
        marked.fill(-1)

    def unmatched(sampled: np.ndarray) -> tuple[sparse.csr_array, Tensor]:
        n_matched = np.bincount(marked[cells.present & (marked >= 0)])
        own = marked_lineages(cells.on_all_genes.space)
        own[np.isin(own, np.flatnonzero(n_matched >= constants.LINEAGE_GENES))] = -1
        return cells.on_all_genes.read(rows[sampled]), torch.from_numpy(own)

    return Genes(present, variable, torch.from_numpy(marked), unmatched)

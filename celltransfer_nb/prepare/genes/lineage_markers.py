"""Textbook markers of the major lineages. They hold in any tissue, whatever other types a reference has."""

import numpy as np

from .space import GeneSpace
from .species import OTHER_SPECIES
from .symbols import as_human

# Human symbols, with the mouse's and older ones where those differ by more than letter case.
LINEAGE_MARKERS = {
    "T or NK cells": "CD3D CD3E CD3G CD2 CD7 CD247 LCK TRAC TRBC2 NKG7 GZMA KLRD1 IL2RB",
    "B or plasma cells": "CD79A CD79B MS4A1 CD19 BANK1 MZB1 JCHAIN IGJ DERL3 POU2AF1 FCRLA",
    "myeloid cells": "LYZ LYZ2 TYROBP FCER1G AIF1 CSF1R CSF3R SPI1 CD68 CD14 C1QA C1QB S100A8 S100A9 LST1",
    "mast cells": "TPSAB1 TPSB2 CPA3 MS4A2 HDC",
    "erythroid cells": "ALAS2 GYPA SLC4A1 AHSP HBA1 HBB HBA-A1 HBB-BS HEMGN KLF1",
    "platelets or megakaryocytes": "PPBP PF4 GP9 ITGA2B TUBB1",
    "endothelial cells": "PECAM1 CDH5 CLDN5 VWF KDR FLT1 ESAM EGFL7 PLVAP RAMP2",
    "fibroblasts or mural cells": "COL1A1 COL1A2 COL3A1 COL6A2 DCN LUM PDGFRB ACTA2 TAGLN RGS5 MYH11",
    "epithelial cells": "EPCAM KRT8 KRT18 KRT19 KRT7 KRT5 KRT14 CDH1 CLDN3 CLDN4 ELF3",
    "endocrine cells": "CHGA CHGB SCG2 SCG5 PCSK2 NEUROD1 ISL1 PAX6 TTR",
    "neurons": "SNAP25 SYT1 RBFOX3 STMN2 SLC17A7 GAD1 NRGN GRIN1 MEG3 TUBB3",
    "glia": "AQP4 GFAP SLC1A3 GJA1 PLP1 MBP MOG OLIG1 SOX10 S100B PTPRZ1",
    "striated muscle": "TTN TNNT2 MYH6 MYH7 ACTA1 ACTC1 MYL1 CKM",
    "hepatocytes": "ALB APOA1 APOA2 FGB FGG AHSG APOC3",
}
LINEAGES = list(LINEAGE_MARKERS)
_LINEAGE_OF = {gene: code for code, genes in enumerate(LINEAGE_MARKERS.values()) for gene in genes.split()}


def marked_lineages(space: GeneSpace) -> np.ndarray:
    """For each column, the position in `LINEAGES` of the lineage that it marks, or -1."""
    names = space.members.folded
    if space.species in OTHER_SPECIES:
        names = as_human(names, space.species)
    lineages = np.full(len(space), -1)
    np.maximum.at(lineages, space.slots, [_LINEAGE_OF.get(name, -1) for name in names.tolist()])
    return lineages

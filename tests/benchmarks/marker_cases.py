"""Textbook markers, the best known first, and the sets that they are tried on."""

import numpy as np

from tests.benchmarks.ready_made_cases import lineages, read

BLOOD = {
    "T": "CD3D CD3E CD3G CD2 TRAC IL7R",
    "NK": "GNLY NKG7 KLRD1 KLRF1 NCAM1 PRF1",
    "B": "MS4A1 CD79A CD79B CD19 BANK1",
    "monocyte or macrophage": "CD14 LYZ LST1 FCN1 CD68 S100A8",
    "dendritic": "FCER1A CD1C CLEC10A CST3 FLT3",
    "megakaryocyte": "PPBP PF4 GNG11 GP9 TUBB1",
}
PANCREAS = {
    "alpha": "GCG IRX2 TTR ARX MAFB",
    "beta": "INS IAPP MAFA NKX6-1 PDX1",
    "delta": "SST HHEX RBP4 LEPR",
    "gamma": "PPY ETV1 MEIS2 SERTM1",
    "acinar": "PRSS1 CPA1 CTRB1 CELA3A REG1A",
    "ductal": "KRT19 SOX9 CFTR SPP1 MMP7",
    "stromal": "COL1A1 PDGFRB COL1A2 RGS5 DCN",
    "endothelial": "PECAM1 VWF CDH5 PLVAP FLT1",
    "monocyte or macrophage": "CD68 C1QA LYZ CD14 AIF1",
}
# The lists below played no part in the design.
BRAIN = {
    "neuron": "Snap25 Syt1 Rbfox3 Slc17a7 Gad1",
    "astrocyte": "Aqp4 Gfap Slc1a3 Aldh1l1 Gja1",
    "oligodendrocyte": "Mbp Plp1 Mog Mobp Mag",
    "monocyte or macrophage": "Cx3cr1 C1qa Csf1r P2ry12 Aif1",
    "endothelial": "Cldn5 Flt1 Pecam1 Ly6c1",
    "mural": "Acta2 Pdgfrb Rgs5 Myh11 Tagln",
}
TUMOUR = {
    "T": "CD3D CD3E CD3G CD2",
    "B": "MS4A1 CD79A CD19 BANK1",
    "plasma": "MZB1 JCHAIN SDC1 XBP1",
    "monocyte or macrophage": "CD68 LYZ CD14 C1QA",
    "mast": "TPSAB1 CPA3 KIT MS4A2",
    "stromal": "COL1A1 DCN LUM PDGFRA",
    "mural": "RGS5 ACTA2 MCAM NOTCH3",
    "endothelial": "PECAM1 VWF CDH5 CLDN5",
}
SETS = {
    "blood": (BLOOD, "pbmc3k kang:CTRL kang:STIM pbmc_5prime pbmc_10x leukocytes_tm_droplet"),
    "pancreas": (PANCREAS, "baron_human baron_mouse segerstolpe"),
    "brain": (BRAIN, "cortex_zeisel_550 cortex_snare_nuclei"),
    "tumour": (TUMOUR, "breast_wu_cid4465 gut_crc breast_til_spectra"),
}


def marker_cases(tissues=SETS):
    """Each set's name, its cells, their lineages and the tissue's markers."""
    for tissue in tissues:
        markers, names = SETS[tissue]
        for name in names.split():
            cells = read(name)
            yield (
                name,
                cells,
                lineages(cells.obs["cell_type"]),
                {kind: genes.split() for kind, genes in markers.items()},
            )


def chosen(markers, draw):
    """The first four of each type for draw 0, and else three to five at random."""
    rng = np.random.default_rng(draw)
    sizes = {kind: rng.integers(3, 6) if draw else 4 for kind in markers}
    return {kind: list(rng.permutation(genes) if draw else genes)[: sizes[kind]] for kind, genes in markers.items()}

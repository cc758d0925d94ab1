"""Pairings of a ready-made reference with a set from another study, and the lineages that they are scored on."""

import numpy as np

from tests.benchmarks.bench_accuracy import cases

PAIRINGS = {
    "human-blood": "pbmc_5prime pbmc_10x:5p ding_celseq2 breast_til_spectra leukocytes_tm_droplet",
    "human-pancreas": "segerstolpe muraro_1k xin",
    "mouse-pancreas": "segerstolpe",
    "human-immune-census": "pbmc3k kang:CTRL pbmc_5prime ding_celseq2",
    "human-blood-covid": "pbmc3k kang:CTRL pbmc_5prime pbmc_10x",
    "human-spleen": "pbmc3k lymphoid_kleshchevnikov breast_til_spectra",
    "human-tumour-immune": "breast_til_spectra breast_wu_cid4465 gut_crc",
    "human-pancreas-enge": "baron_human segerstolpe xin",
    "human-colon-stroma": "gut_crc",
    "human-skin": "breast_wu_cid4465",
    "human-glioblastoma": "cortex_zeisel_550",
    "human-fetal-liver": "fetal_liver_su",
    "mouse-fetal-liver": "fetal_liver_su",
    "mouse-blood": "leukocytes_tm_droplet lung_immune_zilionis",
    "mouse-bone-marrow": "leukocytes_tm_droplet",
    "mouse-lung": "leukocytes_tm_droplet lung_immune_zilionis",
    "mouse-brain": "cortex_zeisel_550 cortex_snare_nuclei cortex_yao_mop",
    "mouse-pancreas-mca": "baron_mouse",
}
# Each lineage's names, as the queries and the references' `lineage` have them, without a closing "cell".
LINEAGES = {
    "T": "CD4 T|CD8 T|T activated|gd T|NKT|Cycling T-cells",
    "innate lymphoid": "ILC",
    "monocyte or macrophage": "CD14 Mono|CD16 Mono|monocyte|macrophage|monocyte/macrophage|microglial|"
    "microglia/macrophage|macrophage or dendritic|myeloid|Cycling_Myeloid",
    "dendritic": "DC|pDC",
    "granulocyte": "neutrophil|eosinophil|basophil",
    "megakaryocyte": "Platelet|platelet",
    "erythroid": "Eryth|erythrocyte",
    "haematopoietic progenitor": "HSC",
    "stromal": "fibroblast|fibroblast/stromal|stellate|hepatic stellate",
    "mural": "pericyte|smooth muscle",
    "neuron": "excitatory|inhibitory|excitatory IT|excitatory CT|excitatory ET|excitatory NP|Pvalb|Sst|Vip|Lamp5",
    "oligodendrocyte precursor": "OPC",
    "glial": "glia|schwann|Schwann",
    "hepatocyte": "hepatoblast",
    "other endocrine": "endocrine",
}
_LINEAGE_OF = {name: lineage for lineage, names in LINEAGES.items() for name in names.split("|")}


def read(name):
    return cases.read(name, [cases.DATA])


def lineages(names):
    short = [str(name).removesuffix(" cell") for name in names]
    return np.array([_LINEAGE_OF.get(name, name) for name in short], object)


def pairings():
    return [(name, query) for name, queries in PAIRINGS.items() for query in queries.split()]


# For `suggest`: each query's tissues, as the catalogue calls them. Sorted immune cells count as blood too.
TISSUES = {
    "blood": "pbmc3k kang:CTRL kang:STIM pbmc_5prime pbmc_10x ding_celseq2 villani",
    "pancreas": "baron_human baron_mouse segerstolpe muraro muraro_1k xin",
    "brain": "zeisel cortex_zeisel_550 cortex_snare_nuclei cortex_yao_mop cortex_starmap_visp cortex_osmfish "
    "oligo_marques hypothalamus_merfish_animal1",
    "liver": "fetal_liver_su",
    "spleen": "lymphoid_kleshchevnikov",
    "colon|tumour": "gut_crc",
    "tumour": "breast_wu_cid4465 breast_til_spectra melanoma_t_sade_feldman",
    "lung|blood": "lung_immune_zilionis",
    "bone marrow|blood|spleen": "leukocytes_tm_droplet",
}

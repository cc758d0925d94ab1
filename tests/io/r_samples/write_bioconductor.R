# Writes the R files beside it that hold Bioconductor's objects, with made-up counts.
library(SingleCellExperiment)
genes <- c("CD14", "LYZ", "MS4A1", "NKG7")
counts <- Matrix::Matrix(0:23, 4, dimnames = list(genes, paste0("c", 1:6)), sparse = TRUE)

cells <- SingleCellExperiment(list(logcounts = log1p(counts), counts = counts))
cells$label <- Rle(factor(c("B", "B", NA, "T", "T", "T")))
rowData(cells)$ID <- paste0("id", 1:4)
reducedDim(cells, "UMAP") <- matrix(1:12 + 0.5, 6)
saveRDS(cells, "experiment.rds", compress = "xz")

profiles <- SummarizedExperiment(list(DelayedArray::DelayedArray(as.matrix(counts))))
saveRDS(profiles, "profiles.rds", compress = "xz")

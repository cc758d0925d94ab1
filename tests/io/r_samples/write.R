# Writes the R files beside it that hold Seurat 5's objects or a matrix, with made-up counts.
library(SeuratObject)
genes <- c("CD14", "LYZ", "MS4A1", "NKG7")
counts <- Matrix::Matrix(0:23, 4, dimnames = list(genes, paste0("c", 1:6)), sparse = TRUE)

whole <- CreateSeuratObject(counts)
whole$label <- c("M\u03c6", NA, "T", "B", "T", "B")
whole$latin <- iconv("na\u00efve", "UTF-8", "latin1")
whole$kind <- factor(whole$label)
whole[["umap"]] <- CreateDimReducObject(matrix(1:12 + 0.5, 6, dimnames = list(colnames(counts), c("U_1", "U_2"))), assay = "RNA")

split <- whole
split[["RNA"]] <- split(split[["RNA"]], f = rep(c("b", "a"), 3))
split[["integrated"]] <- CreateAssayObject(data = as.matrix(counts[1:2, ]) - 1.5)
DefaultAssay(split) <- "integrated"
nested <- function(x, y = 2) sapply(x, function(v, w = 1) v + w)
environment(nested) <- .BaseNamespaceEnv
split@misc <- list(compiled = compiler::cmpfun(nested), bytes = as.raw(1:3))
saveRDS(split, "split.rds", compress = "xz")

samples <- list(first = CreateSeuratObject(counts[4:2, 1:3]), second = CreateSeuratObject(counts[, 4:6]))
saveRDS(samples, "samples.rds")
saveRDS(merge(samples$first, samples$second), "merged.rds")

turned <- t(as.matrix(counts))
note <- "not cells"
save(note, turned, file = "matrix.RData")

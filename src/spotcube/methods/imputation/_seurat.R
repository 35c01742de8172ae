# Seurat's transfer of expression, as Stuart et al. use it on STARmap. Every matrix holds logs of genes by cells.

suppressPackageStartupMessages(library(Seurat))
options(Seurat.object.assay.version = "v3", future.globals.maxSize = Inf)

named <- function(logs, cell_prefix) {
  dimnames(logs) <- list(paste0("g", seq_len(nrow(logs))), paste0(cell_prefix, seq_len(ncol(logs))))
  as(logs, "CsparseMatrix")
}

transfer_genes <- function(cells, slide, targets, settings, seed) {
  set.seed(seed)
  reference <- CreateSeuratObject(CreateAssayObject(data = named(cells, "c")))
  query <- CreateSeuratObject(CreateAssayObject(data = named(slide, "s")))
  genes <- rownames(query)
  fewest <- min(ncol(reference), ncol(query))
  dims <- seq_len(min(settings$dims, fewest - 1, length(genes) - 1))
  anchors <- FindTransferAnchors(
    reference, query,
    features = genes, reduction = "cca", dims = dims, npcs = length(dims),
    k.anchor = min(settings$k_anchor, fewest - 1), k.score = min(settings$k_score, fewest - 1), verbose = FALSE
  )
  query <- ScaleData(query, features = genes, verbose = FALSE)
  query <- RunPCA(query, features = genes, npcs = length(dims), verbose = FALSE)
  # Seurat stops if fewer of the slide's cells than k.weight are anchored.
  anchored <- length(unique(slot(anchors, "anchors")[, "cell2"]))
  imputed <- TransferData(
    anchors, named(targets, "c"),
    weight.reduction = query[["pca"]], dims = dims, k.weight = min(settings$k_weight, anchored - 1), verbose = FALSE
  )
  as.vector(GetAssayData(imputed, layer = "data")[, colnames(query), drop = FALSE])
}

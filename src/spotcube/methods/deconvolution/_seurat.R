# Seurat's label transfer. Arguments that differ from Seurat 5's defaults restore those of Seurat 4.

suppressPackageStartupMessages(library(Seurat))
options(Seurat.object.assay.version = "v3", future.globals.maxSize = Inf)

as_seurat <- function(values, rows, starts, genes, ids) {
  counts <- Matrix::sparseMatrix(
    i = rows, p = starts, x = values, index1 = FALSE,
    dims = c(length(genes), length(ids)), dimnames = list(genes, ids)
  )
  CreateSeuratObject(counts)
}

normalization <- function(settings) if (settings$norm_method == "sct") "SCT" else "LogNormalize"

normalize <- function(cells, settings, seed) {
  if (settings$norm_method == "sct") {
    return(SCTransform(
      cells,
      vst.flavor = "v1", variable.features.n = settings$n_hvgs, conserve.memory = settings$conserve_memory,
      seed.use = seed, verbose = FALSE
    ))
  }
  FindVariableFeatures(NormalizeData(cells, verbose = FALSE), nfeatures = settings$n_hvgs, verbose = FALSE)
}

# Seurat stops if there are fewer anchors than k.weight, so smaller values are tried in turn.
first_that_works <- function(values, attempt) {
  for (value in values) {
    result <- tryCatch(attempt(value), error = identity)
    if (!inherits(result, "error")) {
      return(result)
    }
  }
  stop(result)
}

integrate <- function(batches, settings) {
  features <- SelectIntegrationFeatures(batches, nfeatures = settings$n_int_features, verbose = FALSE)
  if (settings$norm_method == "sct") {
    batches <- PrepSCTIntegration(batches, anchor.features = features, verbose = FALSE)
  }
  # Batches are aligned by CCA, Seurat's default, unless rpca is asked for: pcaproject serves only for transfer.
  reduction <- if (settings$reduction == "rpca") "rpca" else "cca"
  if (reduction == "rpca") {
    batches <- lapply(batches, function(cells) {
      if (settings$norm_method == "vst") cells <- ScaleData(cells, features = features, verbose = FALSE)
      RunPCA(cells, features = features, npcs = min(50, ncol(cells) - 1), verbose = FALSE)
    })
  }
  anchors <- FindIntegrationAnchors(
    batches,
    anchor.features = features, normalization.method = normalization(settings), dims = seq_len(settings$dims),
    reduction = reduction, verbose = FALSE
  )
  first_that_works(c(100, 50, 25, 10), function(k) {
    IntegrateData(
      anchors,
      normalization.method = normalization(settings), dims = seq_len(settings$dims), k.weight = k, verbose = FALSE
    )
  })
}

prepare_reference <- function(cells, types, batches, settings, seed) {
  set.seed(seed)
  cells$celltype <- types
  cells$batch <- batches
  if (length(unique(batches)) == 1) {
    return(normalize(cells, settings, seed))
  }
  integrate(lapply(SplitObject(cells, "batch"), normalize, settings, seed), settings)
}

transfer_labels <- function(reference, spots, settings, seed) {
  set.seed(seed)
  # With sct, the spots' residuals come from the reference's model, within FindTransferAnchors.
  if (settings$norm_method == "vst") spots <- NormalizeData(spots, verbose = FALSE)
  fewest <- min(ncol(spots), ncol(reference))
  features <- length(intersect(VariableFeatures(reference), rownames(spots)))
  if (features < 3) stop("the slide has under 3 of the reference's variable genes; raise n_hvgs")
  dims <- seq_len(min(settings$dims, fewest - 1, features - 1))
  # rpca takes the components of the spots too.
  rank <- min(features, if (settings$reduction == "rpca") fewest else ncol(reference))
  anchors <- FindTransferAnchors(
    reference, spots,
    normalization.method = normalization(settings), reduction = settings$reduction,
    npcs = min(settings$npcs, rank - 1), dims = dims,
    k.score = min(settings$k_score, fewest - 1), k.filter = if (fewest >= 200) 200 else NA, verbose = FALSE
  )
  weight_reduction <- if (settings$reduction == "rpca") "pcaproject" else settings$reduction
  # By a slip, Spotless starts 5 above k.weight.
  scores <- first_that_works(seq(min(settings$k_weight, ncol(spots)) + 5, 2, by = -5), function(k) {
    TransferData(
      anchors, reference$celltype,
      dims = dims, k.weight = k, weight.reduction = weight_reduction, verbose = FALSE
    )
  })
  types <- unique(reference$celltype)
  list(weights = as.vector(as.matrix(scores[colnames(spots), paste0("prediction.score.", types)])), types = types)
}

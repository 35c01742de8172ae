# Seurat's standard clustering. The functions of the label transfer are loaded first.

neighbour_graph <- function(spots, settings, seed) {
  spots <- normalize(spots, c(settings, conserve_memory = FALSE), seed)
  if (settings$norm_method == "vst") spots <- ScaleData(spots, verbose = FALSE)
  rank <- min(ncol(spots), length(VariableFeatures(spots))) - 1
  spots <- RunPCA(spots, npcs = min(settings$dims, rank), seed.use = seed, verbose = FALSE)
  FindNeighbors(Embeddings(spots, "pca"), k.param = min(settings$neighbours, ncol(spots) - 1), verbose = FALSE)$snn
}

louvain_labels <- function(graph, resolution, seed) {
  set.seed(seed)
  as.integer(FindClusters(graph, resolution = resolution, random.seed = seed, verbose = FALSE)[[1]])
}

# Each spot as a mixture of the cell types' gene frequencies, fitted by expectation maximisation.
library(Matrix)

arguments <- commandArgs(trailingOnly = TRUE)

# Labels such as 007 or NA must stay as they are written.
read_text <- function(...) {
  read.delim(file.path(...), colClasses = "character", na.strings = character(), encoding = "UTF-8")
}

read_input <- function(folder) {
  counts <- as(readMM(file.path(folder, "matrix.mtx")), "CsparseMatrix")
  rownames(counts) <- read_text(folder, "genes.tsv")$gene
  list(counts = counts, columns = read_text(folder, "columns.tsv"))
}

reference <- read_input(arguments[1])
slide <- read_input(arguments[2])
genes <- intersect(rownames(reference$counts), rownames(slide$counts))
types <- unique(reference$columns$celltype)

profiles <- as.matrix(reference$counts[genes, ] %*% outer(reference$columns$celltype, types, "==")) + 1e-3
profiles <- sweep(profiles, 2, colSums(profiles), "/")
spots <- as.matrix(slide$counts[genes, , drop = FALSE])

shares <- matrix(1 / length(types), length(types), ncol(spots))
for (iteration in seq_len(as.integer(arguments[4]))) {
  shares <- shares * crossprod(profiles, spots / (profiles %*% shares))
  shares <- sweep(shares, 2, colSums(shares), "/")
}

quoted <- function(text) paste0('"', gsub('"', '""', text), '"')
header <- paste(quoted(c("spot", types)), collapse = "\t")
rows <- paste(quoted(slide$columns$id), apply(shares, 2, paste, collapse = "\t"), sep = "\t")
writeLines(c(header, rows), arguments[3], useBytes = TRUE)

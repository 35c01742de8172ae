"""The expression of genes that a slide did not measure."""

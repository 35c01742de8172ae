"""One file per deconvolution method; files that start with an underscore hold what they share."""

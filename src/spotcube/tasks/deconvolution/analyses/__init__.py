"""The analyses of Spotless, which only deconvolution has."""

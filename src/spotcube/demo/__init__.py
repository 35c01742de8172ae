"""Real cells that ship with the package.

pancreas.h5ad is a sample of the human pancreas of Baron et al. 2016 (Cell Systems 3:346-360; GEO GSE84133), with its
authors' labels: up to 110 cells of each of ten types, and the 3,300 genes with the most counts.
"""

from pathlib import Path

CELLS = Path(__file__).with_name("pancreas.h5ad")

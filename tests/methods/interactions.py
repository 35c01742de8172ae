"""Small sections whose interactions can be worked out by hand."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse


def section(counts, labels, pairs, points=None, depth=100):
    """A last gene fills every cell to the same depth."""
    counts = pd.DataFrame(counts).rename(index=str)
    counts["filler"] = depth - counts.sum(axis=1)
    slide = AnnData(sparse.csr_matrix(counts.to_numpy(np.int32)), counts[[]], counts.T[[]])
    slide.obs["celltype"] = pd.Categorical([str(label) for label in labels])
    slide.uns["lr_pairs"] = pd.DataFrame(pairs, columns=["ligand", "receptor"])
    if points is not None:
        slide.obsm["spatial"] = np.array(points, float)
    return slide


def halves():
    """Two types meet along a line. One pair is expressed at that border, and one throughout the two types."""
    x, y = np.divmod(np.arange(16 * 12), 12)
    places = {"border ligand": x == 7, "border receptor": x == 8, "type ligand": x < 8, "type receptor": x >= 8}
    counts = {gene: 10 * where for gene, where in places.items()}
    points = np.column_stack([x, y + x % 2 / 2])
    return section(counts, np.where(x < 8, "A+", "NA"), np.reshape(list(places), (2, 2)), points)

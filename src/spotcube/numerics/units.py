"""Whether a reference counts molecules or reads."""

import numpy as np
from anndata import AnnData

from spotcube.io import slots

# A gene that few cells of a type show has a molecule or two where it is seen, but amplification makes that tens of
# reads. Such counts average under 10 in UMI and imaging data, and over 100 in Smart-seq2.
_RARELY_SEEN = 0.25
_MOST_MOLECULES = 20


def holds_reads(reference: AnnData) -> bool:
    labels = reference.obs[slots.CELL_TYPE].astype(str).to_numpy()
    total, entries = 0.0, 0
    for label in np.unique(labels):
        counts = reference.X[labels == label]
        seen_in = np.bincount(counts.indices, minlength=counts.shape[1])
        rare = counts.data[seen_in[counts.indices] <= _RARELY_SEEN * counts.shape[0]]
        total, entries = total + rare.sum(dtype=float), entries + len(rare)
    return total > _MOST_MOLECULES * entries

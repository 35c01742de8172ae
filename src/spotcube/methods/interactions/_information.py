"""CytoTalk's networks of genes within one cell type, from mutual information. Values are cells by genes."""

import numpy as np
from scipy import sparse, special

# ARACNE drops a link that is weaker than this share of both the other sides of a triangle.
_TOLERANCE = 0.85
_LIKELY_GO_BETWEENS = 16


def equal_frequency_bins(values: np.ndarray) -> np.ndarray:
    """As R's infotheo cuts them, which gives only the first cuts a share of the remainder."""
    n_bins = int(max(2, len(values) ** (1 / 3)))
    size, remainder = divmod(len(values), n_bins)
    cuts = np.sort(values, axis=0)[[(cut + 1) * size - 1 + (cut < remainder) for cut in range(n_bins - 1)]]
    return np.sum([values > cut for cut in cuts], axis=0)


def equal_width_bins(values: np.ndarray) -> np.ndarray:
    n_bins, ranges = int(max(2, np.sqrt(len(values)))), np.ptp(values, axis=0)
    return np.minimum((values - values.min(axis=0)) / np.where(ranges > 0, ranges / n_bins, 1), n_bins - 1).astype(int)


def _entropy_terms(n_cells: int) -> np.ndarray:
    """What a bin of each size adds to Miller and Madow's entropy, which is 1 / 2n less than their sum."""
    sizes = np.arange(n_cells + 1)
    return special.entr(sizes / n_cells) + (sizes > 0) / (2 * n_cells)


def shared_information(first: np.ndarray, second: np.ndarray) -> float:
    """The mutual information of two genes' bins, as a share of the lesser entropy."""
    terms, joint = _entropy_terms(len(first)), first * (second.max() + 1) + second
    one, other, both = (terms[np.bincount(bins)].sum() - 1 / (2 * len(first)) for bins in (first, second, joint))
    return (one + other - both) / min(one, other) if np.ptp(first) and np.ptp(second) else 0.0


def mutual_information(bins: np.ndarray) -> np.ndarray:
    """Between all genes, with 0 on the diagonal."""
    terms, in_bin = _entropy_terms(len(bins)), [(bins == level).astype(np.float32) for level in np.unique(bins)]
    joint = np.full((bins.shape[1],) * 2, -1 / (2 * len(bins)))
    for place, first in enumerate(in_bin):
        for second in in_bin[place:]:
            added = terms[(first.T @ second).astype(np.intp)]
            joint += added if second is first else added + added.T
    entropies, varies = joint.diagonal(), np.ptp(bins, axis=0) > 0
    information = (entropies[:, None] + entropies - joint) * np.outer(varies, varies)
    np.fill_diagonal(information, 0)
    return information


def direct_links(information: np.ndarray) -> sparse.coo_matrix:
    """The lower triangle of ARACNE's network (Margolin et al. 2006)."""
    kept = sparse.lil_matrix(information.shape)
    for gene, own in enumerate(information):
        others = np.flatnonzero(own[:gene] > 0)
        # Its closest partners rule out most links, which leaves few to try against every gene.
        for between in (np.argsort(-own)[:_LIKELY_GO_BETWEENS], np.arange(len(own))):
            detours = np.minimum(information[np.ix_(others, between)], own[between]).max(axis=1)
            others = others[own[others] >= _TOLERANCE * detours]
        kept[gene, others] = own[others]
    return kept.tocoo()

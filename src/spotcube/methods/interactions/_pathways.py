"""SpaTalk's score of the signalling downstream of a receptor."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from spotcube.numerics.profiles import row_chunks

_WALK_STEPS = 10
# With this many links in reach, SpaTalk counts each receiving cell once, and no longer once for each contact.
_MANY_LINKS = 5000
_VALUES_AT_ONCE = 10_000_000


@dataclass(frozen=True)
class Pathways:
    """Directed links between numbered genes."""

    sources: np.ndarray
    targets: np.ndarray
    target_is_tf: np.ndarray
    n_genes: int

    def _marked(self, genes: np.ndarray) -> np.ndarray:
        return np.bincount(genes, minlength=self.n_genes) > 0

    def reach(self, receptor: int, max_hop: int) -> list[np.ndarray]:
        """The links at each hop from the receptor, to one beyond the last TF. A link may come at several."""
        hops = [np.flatnonzero(self.sources == receptor)]
        for _ in range(max_hop):
            hops.append(np.flatnonzero(self._marked(self.targets[hops[-1]])[self.sources]))
        return hops

    def are_many(self, hops: list[np.ndarray]) -> bool:
        return int(np.count_nonzero(np.bincount(np.concatenate(hops)))) >= _MANY_LINKS

    def coexpression(self, expressed: sparse.csr_matrix, weights: np.ndarray) -> np.ndarray:
        """For each link, the weighted share of the cells that express both its genes."""
        by_gene = np.ascontiguousarray(expressed.toarray().T)
        totals = [
            (by_gene[self.sources[links]] & by_gene[self.targets[links]]) @ weights.astype(np.float32)
            for links in row_chunks(len(self.sources), len(weights), _VALUES_AT_ONCE)
        ]
        return np.concatenate(totals).astype(float) / weights.sum()

    def activity(self, receptor: int, hops: list[np.ndarray]) -> float:
        """The sum over TFs of their targets times a random walk's visits, over their distance; NaN if there are none.

        A path ends at its first TF, and a TF counts at its first hop.
        """
        weights, links = np.zeros(self.n_genes), hops[0]
        for hop, following in enumerate(hops[1:], 1):
            is_tf = self.target_is_tf[links]
            tfs = self._marked(self.targets[links[is_tf]]) & (weights == 0)
            leaving = following[tfs[self.sources[following]]]
            distinct = np.unique(self.sources[leaving] * self.n_genes + self.targets[leaving])
            weights += np.bincount(distinct // self.n_genes, minlength=self.n_genes) / hop
            links = following[self._marked(self.targets[links[~is_tf]])[self.sources[following]]]
        return float(weights @ self._visits(receptor, np.concatenate(hops))) if weights.any() else np.nan

    def _visits(self, start: int, links: np.ndarray) -> np.ndarray:
        """The expected visits to each gene, which SpaTalk estimates from 10,000 walks."""
        sources, targets = self.sources[links], self.targets[links]
        shares = 1 / np.bincount(sources)[sources]
        here, visits = self._marked(np.array([start])).astype(float), np.zeros(self.n_genes)
        for _ in range(_WALK_STEPS):
            here = np.bincount(targets, here[sources] * shares, self.n_genes)
            visits += here
        return visits

"""SpatialDWLS: dampened least squares on the types that are enriched in a spot's cluster, then on those it holds."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from anndata import AnnData
from pydantic import Field

from spotcube.citations import Paper
from spotcube.errors import UserError
from spotcube.io.datasets import depth
from spotcube.limits import MOST_DIMENSIONS
from spotcube.methods.base import Context, Method
from spotcube.methods.deconvolution import _giotto
from spotcube.methods.deconvolution._dampened import dampening_exponent, fit_dampened
from spotcube.methods.deconvolution._downsampling import DownsamplingFlags
from spotcube.numerics.profiles import group_means, row_chunks, type_means

# Small enough for the processor's cache, since each chunk is swept hundreds of times.
_CHUNK_ENTRIES = 200_000


class SpatialDwlsSettings(DownsamplingFlags):
    n_topmarkers: int = Field(100, ge=1)
    """The most marker genes per cell type."""
    nn_dims: int = Field(10, ge=1, le=MOST_DIMENSIONS)
    """Principal components in which spots are clustered."""
    nn_k: int = Field(4, ge=1)
    """Nearest neighbours per spot."""
    cluster_res: float = Field(0.4, gt=0)
    """Resolution of the Leiden clustering."""
    cluster_n_iter: int = Field(1000, ge=1)
    """The most Leiden iterations. They end sooner once ten in a row add under 0.001 to the modularity.
    On a slide of over 50,000 spots, there are at most three."""
    cutoff: float = 2.0
    """The enrichment z-score that a type must pass in some spot of a cluster to be fitted there."""
    n_cell: int = Field(50, ge=1)
    """A type stays in a spot if its share in the first fit is at least one over this."""


class SpatialDwls:
    def __init__(self, reference: AnnData, genes: pd.Index, settings: SpatialDwlsSettings, context: Context) -> None:
        self.settings, self.context = settings, context
        markers = _giotto.gini_markers(reference, settings.n_topmarkers)
        self.signature = type_means(reference, _giotto.depth_scale(reference)).loc[genes[genes.isin(markers)]]
        if (usable := self.signature.any(axis=1).sum()) < max(self.signature.shape[1], 2):
            raise UserError(
                f"spatialdwls: the slide has only {usable} of the reference's {len(markers)} marker genes, too few for "
                f"{self.signature.shape[1]} cell types. Raise n_topmarkers, or cut the reference to the slide's genes."
            )

    def predict(self, slide: AnnData, seed: int) -> pd.DataFrame:
        # Clusters sway the shares, so they must not depend on the slide's name or on the order of its spots.
        ordered = slide[np.lexsort((slide.X @ np.arange(slide.n_vars), depth(slide)))]
        clusters = pd.Series(self.cluster(ordered.copy(), self.context.seed), ordered.obs_names)
        return self.deconvolve(slide, clusters[slide.obs_names].to_numpy())

    def cluster(self, slide: AnnData, seed: int) -> np.ndarray:
        if slide.n_obs == 1:
            return np.zeros(1, dtype=int)
        settings = self.settings
        graph = _giotto.neighbour_graph(_giotto.principal_components(slide, settings.nn_dims), settings.nn_k)
        return _giotto.leiden_clusters(graph, settings.cluster_res, settings.cluster_n_iter, seed)

    def deconvolve(self, slide: AnnData, clusters: np.ndarray) -> pd.DataFrame:
        signature = self.signature.to_numpy()
        spots = _Spots(slide, self.signature, clusters)
        # Genes by types: each gene belongs to the type where it is highest.
        owners = signature.argmax(axis=1)[:, None] == np.arange(signature.shape[1])
        first_owners = owners & signature.any(axis=1, keepdims=True)
        first_owners |= (first_owners.sum(axis=0) <= 2) & (self.signature.rank(ascending=False) <= 2).to_numpy()
        best = spots.highest_in_cluster(spots.enrichment(first_owners))
        candidates = (best > self.settings.cutoff) | (best >= np.sort(best)[:, -2:][:, :1])
        first = spots.fit(candidates[spots.clusters], first_owners)
        second = spots.fit(first >= 1 / self.settings.n_cell, owners)
        # Giotto stops at a spot that leaves nothing for the second fit.
        shares = np.where(second.any(axis=1, keepdims=True), second, first)
        return pd.DataFrame(shares, index=slide.obs_names, columns=self.signature.columns)


class _Spots:
    """A slide's linear values of the signature's genes."""

    def __init__(self, slide: AnnData, signature: pd.DataFrame, clusters: np.ndarray) -> None:
        self.signature = signature.to_numpy()
        self.counts = slide.X[:, slide.var_names.get_indexer(signature.index)]
        self.scale = _giotto.depth_scale(slide)
        self.clusters, names = pd.factorize(clusters)
        self.cluster_means = group_means(self.counts, self.clusters, len(names), self.scale)

    def chunks(self, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for part in row_chunks(len(rows), len(self.signature), _CHUNK_ENTRIES):
            yield rows[part], self.counts[rows[part]].toarray() * self.scale[rows[part], None]

    def highest_in_cluster(self, by_spot: np.ndarray) -> np.ndarray:
        return pd.DataFrame(by_spot).groupby(self.clusters).max().to_numpy()

    def enrichment(self, owners: np.ndarray) -> np.ndarray:
        """Spots by types: the z-score of the type's genes, in fold change over the slide's mean."""
        rows = np.arange(len(self.scale))
        baseline = np.log2(np.average(self.cluster_means, 0, np.bincount(self.clusters)) + 1)
        scores = np.empty((len(rows), owners.shape[1]))
        for part, values in self.chunks(rows):
            fold = np.log2(values + 1) - baseline
            spread = fold.std(axis=1, ddof=1, keepdims=True)
            standard = (fold - fold.mean(axis=1, keepdims=True)) / np.where(spread > 1e-12, spread, np.inf)
            scores[part] = standard @ owners / np.sqrt(np.maximum(owners.sum(axis=0), 1))
        return scores

    def fit(self, allowed: np.ndarray, owners: np.ndarray) -> np.ndarray:
        """Each spot's shares, fitted on its `allowed` types and their genes, and dampened as suits its cluster."""
        shares, exponents = np.zeros(allowed.shape), np.fromiter(self._exponents(allowed, owners), int)[self.clusters]
        # A chunk of spots with like types needs few types and genes.
        for rows, values in self.chunks(np.lexsort(allowed.T)):
            types = allowed[rows].any(axis=0)
            if (genes := owners[:, types].any(axis=1)).any():
                own, part = allowed[np.ix_(rows, types)], np.ix_(genes, types)
                own_genes = own @ owners[part].T.astype(np.float32) > 0
                fitted = fit_dampened(self.signature[part], values[:, genes], exponents[rows], own, own_genes)
                shares[np.ix_(rows, types)] = fitted
        return shares

    def _exponents(self, allowed: np.ndarray, owners: np.ndarray) -> Iterator[int]:
        for types, mean in zip(self.highest_in_cluster(allowed), self.cluster_means, strict=True):
            genes = owners[:, types].any(axis=1)
            yield dampening_exponent(self.signature[np.ix_(genes, types)], mean[genes]) if genes.any() else 1


METHOD = Method(
    name="spatialdwls",
    implementation="spotcube",
    share="rna",
    citation=Paper(
        "Dong and Yuan",
        2021,
        "SpatialDWLS: accurate deconvolution of spatial transcriptomic data",
        "Genome Biology",
        "22:145",
        "10.1186/s13059-021-02362-7",
    ),
    fit=SpatialDwls,
    settings=SpatialDwlsSettings,
    is_quick=True,
)

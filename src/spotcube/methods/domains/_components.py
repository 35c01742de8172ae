"""Principal components of a slide, for a mixture to be fitted to."""

from scipy import sparse
from sklearn.decomposition import PCA

from spotcube.errors import UserError


def fitted_pca(values: sparse.csr_matrix, n_components: int, n_clusters: int) -> PCA:
    """Centred and not scaled, with fewer components if so many would leave the clusters no variance."""
    spots, genes = values.shape
    n_components = min(n_components, genes - 1, spots - n_clusters - 1)
    if n_components < 1:
        raise UserError(f"{spots} spots are too few for {n_clusters} clusters. Ask for fewer.")
    return PCA(n_components, svd_solver="arpack", random_state=0).fit(values)

"""Eigenvectors of thousands of small symmetric matrices at once, for which a LAPACK call each is slow."""

import numpy as np

from spotcube.methods.deconvolution._compiled import compiled

# So many matrices are rotated side by side, and stay in the processor's nearest cache.
_BLOCK = 32
_MOST_SWEEPS = 30
_TOLERANCE = 1e-8
# In units of a matrix's norm, which no eigenvalue exceeds.
_SHIFT = 1.2


def eigenpairs(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of matrices along the last axis: matrices by values, in no order, and matrices by vectors by components.

    This is Hestenes' method: rotating pairs of a positive definite matrix's rows until all are orthogonal leaves
    its eigenvectors, each times its value. A shift makes the matrices definite, and does not change those vectors.
    """
    size, count = matrices.shape[1:]
    norms = np.sqrt(np.einsum("kln,kln->n", matrices, matrices)).clip(min=1e-300)
    rows = np.zeros((size, size, count + -count % _BLOCK))
    np.divide(matrices, norms, out=rows[:, :, :count])
    np.einsum("kkn->kn", rows)[:] += _SHIFT
    blocks = np.ascontiguousarray(rows.reshape(size, size, -1, _BLOCK).transpose(2, 0, 1, 3))
    _make_orthogonal(blocks, np.empty((4, _BLOCK)))
    vectors = blocks.transpose(0, 3, 1, 2).reshape(-1, size, size)[:count]
    lengths = np.sqrt(np.einsum("nkl,nkl->nk", vectors, vectors))
    return (lengths - _SHIFT) * norms[:, None], vectors / lengths[:, :, None]


@compiled
def _make_orthogonal(blocks: np.ndarray, work: np.ndarray) -> None:
    size, lanes = blocks.shape[2], blocks.shape[3]
    gap, product, cosine, sine = work[0], work[1], work[2], work[3]
    for block in range(len(blocks)):
        for _ in range(_MOST_SWEEPS):
            skewed = 0
            for i in range(size):
                for j in range(i + 1, size):
                    first, second = blocks[block, i], blocks[block, j]
                    for n in range(lanes):
                        gap[n] = product[n] = 0.0
                    for k in range(size):
                        for n in range(lanes):
                            gap[n] += (second[k, n] - first[k, n]) * (second[k, n] + first[k, n])
                            product[n] += first[k, n] * second[k, n]
                    skewed_before = skewed
                    for n in range(lanes):
                        skewed += abs(product[n]) > _TOLERANCE
                    if skewed == skewed_before:
                        continue
                    for n in range(lanes):
                        reach = np.sqrt(gap[n] * gap[n] + 4 * product[n] * product[n] + 1e-300)
                        tangent = 2 * product[n] / (gap[n] + (reach if gap[n] >= 0 else -reach))
                        cosine[n] = 1 / np.sqrt(1 + tangent * tangent)
                        sine[n] = tangent * cosine[n]
                    for k in range(size):
                        for n in range(lanes):
                            x, y = first[k, n], second[k, n]
                            first[k, n], second[k, n] = cosine[n] * x - sine[n] * y, sine[n] * x + cosine[n] * y
            if not skewed:
                break

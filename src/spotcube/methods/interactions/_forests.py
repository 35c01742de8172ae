"""CytoTalk's prize-collecting Steiner forests, and its choice among them."""

import numpy as np

from spotcube.errors import UserError


def steiner_forests(
    ends: np.ndarray, costs: np.ndarray, prizes: np.ndarray, omega: float, beta_max: int
) -> dict[int, np.ndarray]:
    """The edges in use at each weight of the prizes. A forest is one tree, less a root that is joined to every node."""
    from pcst_fast import pcst_fast

    nodes = np.arange(1, len(prizes) + 1)
    edges = np.vstack([ends + 1, np.column_stack([np.zeros_like(nodes), nodes])]).astype(np.int64)
    costs, prizes = np.append(costs, np.full(len(nodes), omega)), np.append(1.0, prizes)
    forests = {}
    for beta in range(1, beta_max + 1):
        used = pcst_fast(edges, beta * prizes, costs, 0, 1, "strong", 0)[1]
        if len(np.unique(used)) < len(used):
            raise UserError("This build of pcst_fast gives wrong answers under NumPy 2. Replace it with pcst-fast2.")
        forests[beta] = used[used < len(ends)]
    return forests


def steadiest(forests: dict[int, np.ndarray]) -> np.ndarray:
    """The forest whose edges recur in more forests than the others' do, by a one-sided Kolmogorov-Smirnov test."""
    # On a tie CytoTalk takes the first weight in alphabetical order.
    grown = [forests[beta] for beta in sorted(forests, key=str) if len(forests[beta])]
    if len(grown) < 2:
        return grown[0] if grown else np.array([], int)
    recurrences = np.bincount(np.concatenate(grown))
    own = np.array([np.bincount(recurrences[forest], minlength=len(grown) + 1).cumsum() for forest in grown], float)
    rest = own.sum(axis=0) - own
    gaps = (rest / rest[:, -1:] - own / own[:, -1:]).max(axis=1)
    sizes = own[:, -1] * rest[:, -1] / (own[:, -1] + rest[:, -1])
    return grown[np.argmin(1 + np.expm1(-2 * sizes * gaps**2))]

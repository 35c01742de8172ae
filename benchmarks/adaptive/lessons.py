"""Slides with known truth, made from real cells, that differ from their reference in the ways that real slides do."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.utils.extmath import randomized_svd

from spotcube.methods.deconvolution._adaptive_evidence import Evidence
from spotcube.numerics.adaptation import summarise
from spotcube.numerics.count_fit import as_shares
from spotcube.numerics.expression import log_normalise

SPOTS_KEPT = 128
MOST_STATES = 4


@dataclass
class Cells:
    """A study's cells. Each type is split into a few states, by clustering."""

    counts: np.ndarray
    types: np.ndarray
    states: np.ndarray
    reads: bool


@dataclass
class Lesson:
    of_spots: np.ndarray
    of_types: np.ndarray
    truth: np.ndarray
    """Shares of cells. The last column is those of types that the reference lacks."""


def with_states(counts: sparse.csr_matrix, types: np.ndarray, reads: bool) -> Cells:
    enough = (np.bincount(types)[types] >= 10) & (counts.getnnz(axis=1) > 0)
    counts, types = counts[enough], np.unique(types[enough], return_inverse=True)[1]
    counts = counts[:, np.argsort(-counts.getnnz(axis=0), kind="stable")[:8000]]
    counts = counts[:, counts.getnnz(axis=0) >= 3]
    logs, states = log_normalise(counts), np.zeros(len(types), int)
    for k in range(types.max() + 1):
        own = logs[types == k].toarray()
        left, lengths, _ = randomized_svd(own - own.mean(axis=0), 6, n_iter=2, random_state=0)
        clusters = KMeans(int(np.clip(len(own) // 20, 1, MOST_STATES)), n_init=1, random_state=0)
        states[types == k] = k * MOST_STATES + clusters.fit_predict(left * lengths)
    return Cells(counts.astype(np.float32).toarray(), types, np.unique(states, return_inverse=True)[1], reads)


def lesson(cells, codes, reads, spots, truth, rng) -> Lesson:
    reference, spots = summarise(sparse.csr_matrix(cells), codes), sparse.csr_matrix(spots)
    evidence = Evidence(reference, np.ones(codes.max() + 1) if reads else reference.means.sum(axis=1), spots)
    kept = rng.permutation(np.flatnonzero((spots.getnnz(axis=1) > 0) & np.isfinite(truth[:, 0])))[:SPOTS_KEPT]
    return Lesson(evidence.of_sample[kept].astype(np.float16), evidence.of_types, truth[kept].astype(np.float32))


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def sometimes(rng, chance, most):
    return rng.uniform(0, most) if rng.random() < chance else 0.0


def simulated(study: Cells, rng) -> Lesson:
    # The slide's cells are the reference's kind, those of another sample, or those of another platform as well.
    unlike = rng.choice(3, p=[0.22, 0.15, 0.63])
    matched = unlike == 0
    labels = _labels(study, rng)
    n_types = labels.max() + 1
    missing = min(rng.choice(3, p=[0.6, 0.3, 0.1]), n_types - 2)
    known = n_types - missing

    # A reference from another animal or region holds a type's states in other proportions.
    state_odds = [
        rng.gamma(100 if matched else log_uniform(rng, 0.3, 5), size=study.states.max() + 1) + 0.01 for _ in range(2)
    ]
    in_reference, on_slide, most = [], [], int(log_uniform(rng, 25, 200))

    def some(cells, odds, limit):
        size = len(cells) if matched else max(int(0.7 * len(cells)), min(len(cells), 6))
        return rng.choice(cells, min(size, limit), replace=False, p=as_shares(odds[study.states[cells]]))

    for k in range(n_types):
        first, second = np.array_split(rng.permutation(np.flatnonzero(labels == k)), 2)
        in_reference.append(some(first, state_odds[0], most))
        on_slide.append(some(second, state_odds[1], 120))
    in_reference, on_slide = np.concatenate(in_reference[:known]), np.concatenate(on_slide)

    genes = _panel(study.counts[in_reference], labels[in_reference], rng)
    cells, types, states = study.counts[np.ix_(on_slide, genes)], labels[on_slide], study.states[on_slide]
    members = _members(types, states, known, rng)
    if not matched:
        cells = _of_another_sample(cells, types, states, rng)
    if unlike == 2:
        cells = _on_another_platform(cells, types, members, study.reads, rng)
    elif study.reads:
        cells = cells / cells.sum(axis=1, keepdims=True).clip(min=1) ** 0.5
    spots = _captured(members @ cells, unlike < 2, matched and not study.reads, rng)
    truth = as_shares(members @ np.eye(known + 1)[types.clip(max=known)])
    return lesson(study.counts[np.ix_(in_reference, genes)], labels[in_reference], study.reads, spots, truth, rng)


def _labels(study, rng):
    """Some of the types, at times split into their states or merged, numbered at random. The others get -1."""
    labels = study.types * 1000
    split = rng.random(study.types.max() + 1) < sometimes(rng, 0.3, 0.8)
    labels = np.where(
        split[study.types] & (np.bincount(study.states)[study.states] >= 16), labels + 1 + study.states, labels
    )
    names = rng.permutation(np.flatnonzero(np.bincount(labels) >= 8))
    if len(names) > 4 and rng.random() < 0.2:
        labels, names = np.where(labels == names[0], names[1], labels), names[1:]
    names = names[: max(3, rng.integers(len(names) // 2 + 1, len(names) + 3))]
    return np.where(np.isin(labels, names), (labels[:, None] == names).argmax(axis=1), -1)


def _panel(cells, labels, rng):
    """Markers, as an imaging panel has them, among genes taken at random."""
    size = min(int(log_uniform(rng, 35, 2000)), cells.shape[1])
    means = as_shares(np.eye(labels.max() + 1, dtype=np.float32)[labels].T @ cells + 0.1)
    promise = np.log(means / means.mean(axis=0)) * means**0.25 * rng.lognormal(0, 0.5, means.shape)
    markers = np.argsort(np.argsort(np.argsort(-promise, axis=1), axis=1).min(axis=0))
    markers = markers[: int(max(min(size, 25), rng.uniform(0.1, 0.9) * min(size, 600)))]
    return np.union1d(markers, rng.choice(cells.shape[1], size - len(markers), replace=False))


def _members(types, states, known, rng):
    """Spots by cells: regions with their own types and states, and a few whole cells in each spot."""
    n_types, n_spots = (
        types.max() + 1,
        int(log_uniform(rng, 3, 100) if rng.random() < 0.12 else log_uniform(rng, 100, 600)),
    )
    abundance = rng.gamma(log_uniform(rng, 0.7, 8), size=n_types) + 0.03
    abundance[known:] *= rng.uniform(0.2, 1.2)
    abundance[2:known] *= rng.random(max(known - 2, 0)) > sometimes(rng, 0.4, 0.3)
    abundance, n_regions = as_shares(abundance), rng.integers(3, 12)
    regions = rng.gamma(abundance * log_uniform(rng, 1.5, 40) + 1e-9, size=(n_regions, n_types)) + 1e-3 * abundance
    if rng.random() < 0.25:
        regions = (rng.random(regions.shape) < abundance * rng.uniform(1, 4)) * rng.gamma(4, size=regions.shape)
        regions[np.arange(n_regions), rng.choice(n_types, n_regions, p=abundance)] += 4
    region = rng.choice(n_regions, n_spots, p=rng.dirichlet(np.full(n_regions, 4)))
    local = rng.gamma(as_shares(regions)[region] * log_uniform(rng, 3, 100) + 1e-9) + 1e-6 * abundance

    typical = np.clip(rng.lognormal(np.log(6.5), 0.75), 1.1, 40)
    crowding = rng.lognormal(0, rng.uniform(0, 0.35), n_regions)[region] * rng.lognormal(
        0, rng.uniform(0, 0.5), n_spots
    )
    n_cells = np.full(n_spots, round(typical)) if rng.random() < 0.1 else 1 + rng.poisson((typical - 1) * crowding)
    held = rng.multinomial(n_cells, as_shares(local))
    odds = rng.gamma(log_uniform(rng, 0.5, 30), size=(n_regions, states.max() + 1))[:, states] + 0.01
    rows, columns = [], []
    for k in range(n_types):
        own, spots = np.flatnonzero(types == k), np.repeat(np.arange(n_spots), held[:, k])
        ladder = as_shares(odds[:, own]).cumsum(axis=1)[region[spots]]
        rows.append(spots)
        columns.append(own[(ladder < rng.random((len(spots), 1))).sum(axis=1).clip(max=len(own) - 1)])
    rows, columns = np.concatenate(rows), np.concatenate(columns)
    return sparse.csr_matrix((np.ones(len(rows), np.float32), (rows, columns)), shape=(n_spots, len(types)))


def _noise(rng, spread, *shape):
    return np.exp(spread * (rng.standard_t(6, shape) * 0.8).clip(-4, 4))


def _of_another_sample(cells, types, states, rng):
    """States differ, and the borders between like types lie elsewhere, so some cells resemble another type."""
    n_states, n_genes = states.max() + 1, cells.shape[1]
    shapes = as_shares(np.eye(types.max() + 1, dtype=np.float32)[types].T @ cells + 1e-6)
    logs = np.log(shapes + 0.1 * shapes.mean(axis=0))
    distance = 1 - np.sqrt(shapes) @ np.sqrt(shapes).T + 9 * np.eye(len(shapes))
    like = (distance * rng.lognormal(0, 0.3, distance.shape)).argmin(axis=1)
    drift = sometimes(rng, 0.4, 0.8) * rng.beta(1, 1.5, n_states)[states, None] * (logs[like] - logs)[types]
    changed = cells * np.exp(drift * rng.uniform(0, 1.6, n_genes)) * _noise(rng, rng.uniform(0, 0.4), n_genes)
    changed *= _noise(rng, sometimes(rng, 0.7, 0.5), n_states, n_genes)[states]
    return as_shares(changed) * cells.sum(axis=1, keepdims=True)


def _on_another_platform(cells, types, members, reads, rng):
    """Other gene factors, profiles and cell sizes, and markers that are less sharp."""
    n_types, n_genes = types.max() + 1, cells.shape[1]
    of_type = as_shares(np.eye(n_types, dtype=np.float32)[types].T)
    means, depth = of_type @ cells, cells.sum(axis=1) + 1
    shapes = as_shares(means + 1e-6)
    overall = shapes.mean(axis=0)

    def noise(spread, *shape):
        return _noise(rng, spread, *shape, n_genes)

    level = shapes.max(axis=0) + 0.05 / n_genes
    factors = noise(rng.uniform(0.2, 1.5)) * level ** -sometimes(rng, 0.6, 0.7)
    deviations = noise(rng.uniform(0.05, 0.8) * rng.lognormal(0, 0.3, (n_types, 1)), n_types)
    deviations *= (shapes / overall + 0.05) ** -(sometimes(rng, 0.6, 0.5) * rng.uniform(0.3, 1.5, (n_types, 1)))
    cells = cells * (factors * deviations)[types]
    # A marker may be no marker on the slide.
    lost = rng.random(n_genes) < sometimes(rng, 0.5, 0.25)
    cells[:, lost] = as_shares(cells)[:, rng.permutation(np.flatnonzero(lost))] * cells.sum(axis=1, keepdims=True)

    # Cells that pass a slide's filters differ less in size than dissociated ones, and reads say nothing of size.
    sizes = (of_type @ cells.sum(axis=1) + 1) / (of_type @ depth if reads else 1)
    sizes = sizes ** rng.uniform(0, 1) * rng.lognormal(0, rng.uniform(0.05, 0.3), n_types)
    own_size = (depth / (of_type @ depth)[types]) ** rng.uniform(0.4, 1) * rng.lognormal(
        0, rng.uniform(0, 0.4), len(types)
    )
    cells, used = as_shares(cells), as_shares(np.asarray(members.sum(axis=0)).ravel())
    # Segmentation gives a cell some of its neighbours' RNA, and probes bind where they should not.
    blur = (sometimes(rng, 0.6, 0.4) * rng.lognormal(0, 0.4, n_types)).clip(max=0.7)[types, None]
    stray = used @ cells + sometimes(rng, 0.6, 1.5) * as_shares(noise(0.7) * (used @ cells + 1e-9) ** 0.3)
    cells = ((1 - blur) * cells + blur * as_shares(stray)) * (sizes[types] * own_size)[:, None]
    return cells * (used @ depth) / (used @ cells.sum(axis=1))


def _captured(spots, clean, whole_counts, rng):
    """Counts, after background RNA, bleed from other spots and uneven capture."""
    n_spots, n_genes = spots.shape
    depth = spots.sum(axis=1, keepdims=True) + 1e-6
    capture = rng.lognormal(0, sometimes(rng, 0.5, 0.7), (n_spots, 1)) / (depth / depth.mean()) ** sometimes(
        rng, 0.2, 1
    )
    wanted = log_uniform(rng, 20, 300) if rng.random() < 0.2 else log_uniform(rng, 300, 30_000)
    if whole_counts:
        return rng.binomial(spots.astype(int), (capture * wanted / depth.mean()).clip(max=1))
    if not clean:
        # A few genes, such as enzymes and antibodies, leak far more than the rest.
        leak = sometimes(rng, 0.5, 0.25) * rng.lognormal(0, rng.uniform(0, 0.8), n_genes).clip(max=4)
        background = spots.mean(axis=0) * rng.lognormal(0, 0.3, (n_spots, 1)) * (depth / depth.mean()) ** rng.random()
        spots = spots + leak * background + sometimes(rng, 0.4, 0.15) * spots[rng.permutation(n_spots)]
        programmes = rng.normal(size=(n_spots, 3)) @ rng.normal(size=(3, n_genes))
        spots = spots * np.exp(sometimes(rng, 0.5, 0.2) * programmes)
    return rng.poisson(spots * capture * wanted / spots.sum(axis=1).mean())


def varied(cells, codes, reads, spots, truth, rng) -> Lesson:
    """A real case with fewer genes, cells, counts or types, and another mix of its spots."""
    n_types = codes.max() + 1
    genes = rng.permutation(cells.shape[1])[: max(30, int(min(cells.shape[1], 2000) * log_uniform(rng, 0.3, 1.3)))]
    label = rng.permutation(n_types)
    known = n_types - (n_types > 3 and rng.random() < 0.4)
    if known < n_types and rng.random() < 0.4:
        label[label == known] = 0
    label = np.append(label, known).clip(max=known)
    kept = np.flatnonzero(
        (label[codes] < known)
        & (rng.random(len(codes)) < np.maximum(rng.uniform(0.3, 1), 25 / np.bincount(codes)[codes]))
    )
    odds = np.exp(np.nan_to_num(truth) @ rng.normal(0, 2.5, n_types + 1))
    if rng.random() < 0.25:
        odds *= 1e-6 + (truth[:, rng.integers(n_types)] == 0)
    rows = rng.choice(len(truth), min(int(len(truth) * rng.uniform(0.5, 0.9)), 500), replace=False, p=as_shares(odds))
    spots = spots[np.ix_(rows, genes)].astype(int)
    if rng.random() < 0.4:
        spots = rng.binomial(spots, min(1, log_uniform(rng, 100, 5000) / spots.sum(axis=1).mean()))
    return lesson(
        cells[np.ix_(kept, genes)], label[codes[kept]], reads, spots, truth[rows] @ np.eye(known + 1)[label], rng
    )

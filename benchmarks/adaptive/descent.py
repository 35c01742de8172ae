"""Fit the network's weights to lessons. The gradient is written out, so that training needs only the core install."""

import numpy as np
from scipy.special import expit, xlogy

from spotcube.methods.deconvolution._adaptive_network import BLOCKS, forward, product, standard
from spotcube.numerics.count_fit import as_shares

SPOTS_AT_ONCE, LESSONS_AT_ONCE = 64, 4
# An error counts in proportion to the slide's whole error plus this, so that easy slides matter too.
EASY_ERROR = 0.04
# More than 5%, since a share that is likely to be 0 cannot fall below its interval.
TAIL = 0.07


def spot_jsd(shares, truth):
    middle = (shares + truth) / 2
    return (xlogy(shares, shares) + xlogy(truth, truth) - 2 * xlogy(middle, middle)).sum(axis=1) / np.log(4)


def loss_and_slopes(outputs, truth):
    """The loss, and its slope in each of the network's six raw outputs."""
    missing, known = truth[:, -1], as_shares(truth[:, :-1])
    weight = ((1 - missing) ** 2 / max(((1 - missing) ** 2).sum(), 1))[:, None]
    shares = outputs.shares + 1e-9
    errors = spot_jsd(shares, known)
    error = weight[:, 0] @ errors + EASY_ERROR
    slope = np.log2(2 * shares / (shares + known)) / 2 * weight / error
    loss, slopes = np.log(error), [shares * (slope - (slope * shares).sum(axis=1, keepdims=True))]

    def cross_entropy(logit, target, weight):
        slopes.append((expit(logit) - target) * weight)
        return ((np.logaddexp(0, logit) - target * logit) * weight).sum()

    loss += cross_entropy(outputs.presence_logit, known > 0, weight / 4)
    # Stretching the ends changes no quantile, and lets a bound reach exactly 0 or 1.
    root = np.sqrt(known) - 0.1 * (known == 0) + 0.1 * (known > 0.999)
    for bound, level in ((outputs.lower_root, TAIL), (outputs.upper_root, 1 - TAIL)):
        slope = ((bound > root) - level) * weight * 2
        loss += (slope * (bound - root)).sum()
        slopes.append(slope / 4)
    loss += cross_entropy(outputs.unexplained_logit, missing, 4 / len(truth))
    loss += cross_entropy(outputs.error_logit, errors, 2 * weight[:, 0])
    return loss, slopes


def gradient(weights, of_spots, of_types, truth):
    run = forward(weights, of_spots, of_types)
    loss, slopes = loss_and_slopes(run.outputs, truth)
    rough = run.rough_shares
    back = np.stack(slopes[:4] + [each[:, None] * rough for each in slopes[4:]], axis=-1, dtype=np.float32)

    def outer(first, second):
        return first.reshape(-1, first.shape[-1]).T @ second.reshape(-1, second.shape[-1])

    found = {"out": outer(run.states[-1], back), "out_bias": back.sum(axis=(0, 1))}
    back = product(back, weights["out"].T)
    for block in reversed(range(BLOCKS)):
        state = run.states[block]
        added = back * (run.states[block + 1] > state)
        by_spot, by_type = added.sum(axis=1), added.sum(axis=0)
        found[f"own{block}"], found[f"bias{block}"] = outer(state, added), by_type.sum(axis=0)
        found[f"spot{block}"] = outer(rough[:, None] @ state, by_spot)
        found[f"slide{block}"] = outer(run.summaries[block], by_type)
        plain, held = np.hsplit(by_type @ weights[f"slide{block}"].T, 2)
        back += product(added, weights[f"own{block}"].T) + plain / len(state)
        back += rough[..., None] * ((by_spot @ weights[f"spot{block}"].T)[:, None] + held / rough.sum(axis=0)[:, None])
    back *= run.states[0] > 0
    found["spots"], found["bias"] = outer(standard(weights, "spots", of_spots), back), back.sum(axis=(0, 1))
    found["types"] = outer(standard(weights, "types", of_types), back.sum(axis=0))
    return loss, found


def first_weights(lessons, units, rng):
    weights = {}
    for kind, rows in (
        ("spots", [each.of_spots[0] for each in lessons]),
        ("types", [each.of_types for each in lessons]),
    ):
        rows = np.vstack(rows, dtype=float)
        weights[f"{kind}_scale"] = np.array([rows.min(axis=0), rows.max(axis=0), rows.mean(axis=0), rows.std(axis=0)])
        weights[kind] = rng.normal(0, (0.2 if kind == "spots" else 0.02), (rows.shape[1], units))
    weights |= {"bias": np.zeros(units), "out": np.zeros((units, 6)), "out_bias": np.array([0, 0, -1, 1, -2.5, -2])}
    for block in range(BLOCKS):
        weights[f"bias{block}"] = np.zeros(units)
        for name, width, spread in (("own", 1, 1), ("spot", 1, 0.3), ("slide", 2, 0.1)):
            weights[f"{name}{block}"] = rng.normal(0, spread / units**0.5, (width * units, units))
    return {name: values.astype(np.float32) for name, values in weights.items()}


def train(lessons, steps, seed, jitter, units=32, rate=4e-3, decay=0.1):
    """AdamW. There are far fewer types than spots to learn from, so their features are jittered."""
    rng = np.random.default_rng(seed)
    weights = first_weights(lessons, units, rng)
    moments = {name: np.zeros((2, *values.shape), np.float32) for name, values in weights.items()}
    for step in range(1, steps + 1):
        found = []
        for index in rng.integers(len(lessons), size=LESSONS_AT_ONCE):
            each = lessons[index]
            rows = rng.permutation(len(each.truth))[:SPOTS_AT_ONCE]
            noise = jitter * weights["types_scale"][3] * rng.standard_normal(each.of_types.shape, np.float32)
            found.append(
                gradient(weights, each.of_spots[rows].astype(np.float32), each.of_types + noise, each.truth[rows])[1]
            )
        size = rate * min(step / 100, 1 - step / steps)
        for name in found[0]:
            slope, (mean, square) = sum(each[name] for each in found), moments[name]
            mean += 0.1 * (slope - mean)
            square += max(0.01, 1 / step) * (slope**2 - square)
            weights[name] -= size * (mean / (np.sqrt(square) + 1e-8) + decay * (weights[name].ndim > 1) * weights[name])
    return weights

"""A small network that turns the evidence on each spot and type into shares of cells.

It treats all types alike and all spots alike, so one set of weights serves every tissue. `benchmarks/adaptive/train.py`
made the weights, and must be run again whenever the evidence changes.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from spotcube.numerics.count_fit import as_shares

BLOCKS = 2

Weights = Mapping[str, np.ndarray]


class Outputs(NamedTuple):
    shares: np.ndarray
    presence_logit: np.ndarray
    lower_root: np.ndarray
    upper_root: np.ndarray
    """Spots by types. The bounds are square roots, and run past 0 and 1 where the share may be just that."""
    unexplained_logit: np.ndarray
    error_logit: np.ndarray
    """One for each spot."""


@dataclass(frozen=True)
class Pass:
    """The network's states for some spots, each spots by types by units."""

    rough_shares: np.ndarray
    states: list[np.ndarray]
    summaries: list[np.ndarray]
    """For each block, what it made of each type over the whole slide."""
    outputs: Outputs


def forward(
    weights: Weights,
    of_spots: np.ndarray,
    of_types: np.ndarray,
    summaries: list[np.ndarray] | None = None,
) -> Pass:
    """Given the `summaries` of an earlier pass over a sample, a spot's outputs do not depend on the other spots."""
    rough = as_shares((of_spots[..., :3] ** 2).mean(axis=-1) + 0.002)
    first = product(standard(weights, "spots", of_spots), weights["spots"])
    states = [np.maximum(first + standard(weights, "types", of_types) @ weights["types"] + weights["bias"], 0)]
    made = []
    for block in range(BLOCKS):
        state = states[-1]
        made.append(summaries[block] if summaries else _summary(state, rough))
        added = product(state, weights[f"own{block}"]) + (rough[:, None] @ state) @ weights[f"spot{block}"]
        added += made[-1] @ weights[f"slide{block}"] + weights[f"bias{block}"]
        states.append(state + np.maximum(added, 0))
    raw = np.moveaxis(product(states[-1], weights["out"]) + weights["out_bias"], -1, 0)
    shares, root = softmax(raw[0] + np.log(rough), axis=1), np.sqrt(rough)
    of_spot = (raw[4:] * rough).sum(axis=-1)
    outputs = Outputs(shares, raw[1] + np.log(10 * rough), root + raw[2] / 4, root + raw[3] / 4, *of_spot)
    return Pass(rough, states, made, outputs)


def _summary(state: np.ndarray, rough: np.ndarray) -> np.ndarray:
    """Each type's mean state over all spots, and over the spots that seem to hold it."""
    return np.hstack([state.mean(axis=0), (as_shares(rough.T)[:, None] @ state.swapaxes(0, 1))[:, 0]])


def standard(weights: Weights, kind: str, features: np.ndarray) -> np.ndarray:
    """Features are held to the range that the network was trained on, since it cannot be trusted beyond."""
    low, high, centre, spread = weights[f"{kind}_scale"]
    return (features.clip(low, high) - centre) / spread


def product(stack: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return (stack.reshape(-1, len(matrix)) @ matrix).reshape(*stack.shape[:-1], -1)

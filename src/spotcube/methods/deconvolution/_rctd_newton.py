"""RCTD's damped Newton solver. Arrays have the spots on their last axis, along which arithmetic is quickest."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from spotcube.methods.deconvolution._jacobi import eigenpairs
from spotcube.methods.deconvolution._solvers import eigenvalues_exceed, solve_nonnegative

_DAMPING = 0.3
_LEAST_CURVATURE = 1e-3
_RIDGE = 1e-7
# Up to this ratio of eigenvalues the ridge is so small beside the least that a rough size will do for it.
_WELL_CONDITIONED = 1e4
# The first steps are long and turn sharply.
_SINGLE_STEPS = 8

# From some spots' rows and their weights to the gradient of the log likelihood, and minus its Hessian.
Derivatives = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


class _Point(NamedTuple):
    weights: np.ndarray
    gradient: np.ndarray
    hessian: np.ndarray
    curvature: np.ndarray


def maximise(
    derivatives: Derivatives, shape: tuple[int, int], tolerance: float, iterations: int, in_pairs: bool = False
) -> np.ndarray:
    """Spots by types of weights. The original stops short of the optimum, so its path has to be followed step by step.

    With `in_pairs`, the later steps go two for each evaluation of the derivatives. Those are taken where the second
    step is expected to start, and interpolated for the first.
    """
    weights, rows = np.empty(shape), np.arange(shape[0])
    current = goal = drift = np.full(shape[::-1], 1 / shape[1])

    def evaluate(at: np.ndarray) -> _Point:
        gradient, hessian = derivatives(rows, at)
        return _Point(at, gradient, hessian, _positive_definite(hessian))

    for done in range(iterations):
        if not in_pairs or done < _SINGLE_STEPS:
            point = evaluate(current)
            gradient, curvature = point.gradient, point.curvature
        elif (done - _SINGLE_STEPS) % 2 == 0:
            expected_goal = (goal + (1 - _DAMPING) * drift).clip(min=0)
            behind, point = point, evaluate(current + _DAMPING * (expected_goal - current))
            gradient, curvature = _between(behind, point, current)
        else:
            gradient, curvature = point.gradient - _times(point.hessian, current - point.weights), point.curvature
        target = gradient + _times(curvature, current)
        before, goal = goal, solve_nonnegative(curvature.transpose(2, 0, 1), target.T, goal.T).T
        step, drift = _DAMPING * (goal - current), goal - before
        current = current + step
        moving = np.flatnonzero(np.abs(step).sum(axis=0) > tolerance)
        if len(moving) < len(rows):
            weights[rows] = current.T
            rows, current, goal, drift = (part.take(moving, -1) for part in (rows, current, goal, drift))
            if in_pairs:
                point = _Point(*(part.take(moving, -1) for part in point))
        if not len(rows):
            break
    weights[rows] = current.T
    return weights


def _between(first: _Point, second: _Point, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gradient and the curvature for weights near the line between two points."""
    line, past, short = second.weights - first.weights, weights - first.weights, weights - second.weights
    part = ((past * line).sum(axis=0) / (line**2).sum(axis=0).clip(min=1e-30)).clip(0, 1)
    rest = 1 - part
    gradient = rest * first.gradient + part * second.gradient
    # Each end's gradient is carried over by the trapezium rule, with the Hessian that is interpolated here.
    shared = rest * past + part * short
    gradient -= (_times(first.hessian, rest * (past + shared)) + _times(second.hessian, part * (short + shared))) / 2
    return gradient, rest * first.curvature + part * second.curvature


def _times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.einsum("kln,ln->kn", matrices, vectors)


def _positive_definite(matrices: np.ndarray) -> np.ndarray:
    """With the low eigenvalues raised, and a ridge. Finding eigenvalues is slow, and many matrices have no low one."""
    largest = np.sqrt(np.einsum("kln,kln->n", matrices, matrices))
    low = np.flatnonzero(~eigenvalues_exceed(matrices, np.maximum(_LEAST_CURVATURE, largest / _WELL_CONDITIONED)))
    values, vectors = eigenpairs(matrices.take(low, axis=2))
    values = values.clip(min=_LEAST_CURVATURE)
    raised = matrices.copy()
    raised[:, :, low], largest[low] = ((vectors.mT * values[:, None, :]) @ vectors).T, values.max(axis=1)
    np.einsum("kkn->kn", raised)[:] += _RIDGE * largest
    return raised

"""Which points lie in a cluster, a ring or a vessel."""

import numpy as np
from numpy.random import Generator

from spotcube.simulate.tissue.options import Filling, Layer, Oval

LOBES = 7


def layer_parts(layer: Layer, number: int, points: np.ndarray, rng: Generator) -> list[tuple[str, Filling, np.ndarray]]:
    """The name, the filling and a mask of the points for the shape and each of its rings, outermost first.

    Each mask includes those after it, so they are to be drawn in this order.
    """
    name = layer.name or f"{layer.shape} {number}"
    ovals = _ovals(layer, rng)
    parts: list[tuple[str, Filling, np.ndarray]] = []
    margin = 0.0
    for ring_number, filling in enumerate((layer, *layer.rings)):
        if ring_number:
            margin += layer.rings[ring_number - 1].width
        if layer.shape == "vessel":
            inside = _in_stripe(layer, margin, points[:, :2])
        else:
            inside = np.logical_or.reduce([_in_oval(oval, margin, points[:, :2]) for oval in ovals])
        parts.append((filling.name or (f"{name} ring {ring_number}" if ring_number else name), filling, inside))
    return parts[::-1]


def lobes(centre: list[float], radius: float, rng: Generator) -> list[Oval]:
    """Ovals that all hold the centre and stay within the radius, so that their union is one irregular piece."""
    ovals = []
    for turn in (np.arange(LOBES) + rng.random() + rng.uniform(-0.3, 0.3, LOBES)) / LOBES:
        reach = radius * rng.uniform(0.65, 1)
        middle = centre + 0.42 * reach * _direction(360 * turn)
        ovals.append(Oval(centre=list(middle), axes=[0.58 * reach, rng.uniform(0.3, 0.45) * reach], angle=360 * turn))
    return ovals


def _ovals(layer: Layer, rng: Generator) -> list[Oval]:
    if layer.centre is None:
        return layer.parts or []
    if layer.radius is None:
        return [Oval.model_validate(layer.model_dump(include={"centre", "axes", "angle"}))]
    if layer.shape == "irregular":
        return lobes(layer.centre, layer.radius, rng)
    return [Oval(centre=layer.centre, axes=[layer.radius, layer.radius])]


def _direction(degrees: float) -> np.ndarray:
    return np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])


def _along_and_across(offsets: np.ndarray, direction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return offsets @ direction, offsets @ [-direction[1], direction[0]]


def _in_oval(oval: Oval, margin: float, points: np.ndarray) -> np.ndarray:
    along, across = _along_and_across(points - oval.centre, _direction(oval.angle))
    return np.hypot(along / (oval.axes[0] + margin), across / (oval.axes[1] + margin)) <= 1


def _in_stripe(vessel: Layer, margin: float, points: np.ndarray) -> np.ndarray:
    """A vessel's rings line its two sides and leave its ends open."""
    start, end = np.array(vessel.start), np.array(vessel.end)
    length = np.linalg.norm(end - start)
    along, across = _along_and_across(points - start, (end - start) / length)
    return (along >= 0) & (along <= length) & (2 * (np.abs(across) - margin) <= vessel.width)

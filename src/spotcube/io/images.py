"""A slide's image and scale, laid out in uns['spatial'] as scanpy and squidpy expect."""

import fileinput
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from anndata import AnnData

from spotcube.io import slots
from spotcube.io.files import parsing, reading

_BLANK_PIXELS = 50


def library(images: Mapping[str, np.ndarray], scales: Mapping[str, Any]) -> dict[str, Any]:
    """One section's entry of uns['spatial']. `scales` has Space Ranger's names."""
    return {"images": dict(images), "scalefactors": dict(scales)}


def is_blank(entry: Mapping[str, Any]) -> bool:
    """Whether a section's image is only the stand-in that a simulated slide has."""
    return any(np.min(image) == 255 for image in entry.get("images", {}).values())


def read_image(path: Path) -> np.ndarray:
    from PIL import Image

    with reading(path), parsing("an image"), fileinput.hook_compressed(path, "rb") as file:
        return np.array(Image.open(file).convert("RGB"))


def add_blank_image(slide: AnnData, spot_diameter: float) -> None:
    """squidpy draws spots to scale only over an image, and a simulated slide has none."""
    far = np.nanmax(np.asarray(slide.obsm[slots.SPATIAL], float)[:, :2], axis=0).clip(0) + spot_diameter
    scale = _BLANK_PIXELS / far.max()
    white = np.full((math.ceil(far[1] * scale), math.ceil(far[0] * scale), 3), 255, np.uint8)
    scales = {"tissue_hires_scalef": scale, "spot_diameter_fullres": spot_diameter}
    slide.uns[slots.IMAGES] = {"simulated": library({"hires": white}, scales)}

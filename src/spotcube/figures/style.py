"""How every figure looks. Figures are built with matplotlib's object API, inside `figure_style()`."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from PIL import Image

from spotcube.io.atomic import atomic_path

_SOFTWARE = "spotcube"

SEQUENTIAL = "viridis"
NEUTRAL = "#d9d9d9"

# Okabe and Ito's seven colours come first. Each later one is the farthest in CIELAB from those before it, from white
# and from NEUTRAL, in the worst of normal vision and simulated protanopia, deuteranopia and tritanopia.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#552200", "#223344", "#440077"),
    *("#9977ff", "#aaee99", "#dd0044", "#ccaa55", "#aa0077", "#5544bb", "#446633", "#77bb77", "#665500", "#00eeff"),
    *("#660022", "#aaccaa", "#aa2299", "#9999ff", "#774455", "#551166", "#aaaacc", "#bb55cc", "#aa6655", "#444466"),
)

_SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,  # a label such as `$x$` stays text
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "image.cmap": SEQUENTIAL,
    "figure.constrained_layout.use": True,
    "figure.facecolor": "white",
    "savefig.dpi": 120,
    "svg.fonttype": "none",  # text stays editable
    "pdf.fonttype": 42,
    "svg.hashsalt": "spotcube",  # the same figure gives the same file
}


def type_colours(labels: Iterable[str]) -> dict[str, str]:
    """A colour for each label, the same for the same set in any order. Colours repeat after 30 labels."""
    return dict(zip(sorted({str(label) for label in labels}), cycle(PALETTE)))


def figure_style() -> AbstractContextManager[None]:
    """Our matplotlib settings. Save a figure inside it too, since tick labels are made when it is drawn.

    matplotlib writes the ticks of a log axis as mathtext, so give such an axis a plain formatter.
    """
    return matplotlib.rc_context(_SETTINGS)


def save_figure(figure: Figure, path: Path, dots_per_inch: int | None = None) -> None:
    with figure_style(), atomic_path(path) as partial:
        figure.savefig(
            partial,
            bbox_inches="tight",
            dpi=dots_per_inch,
            metadata={"Software": _SOFTWARE} if path.suffix == ".png" else None,
        )


def is_own_png(path: Path) -> bool:
    with suppress(OSError), Image.open(path) as picture:
        return picture.info.get("Software") == _SOFTWARE
    return False

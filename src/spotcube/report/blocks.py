"""What a section of the report is made of. All text in these is plain, and is escaped when the page is written."""

from dataclasses import dataclass, field
from typing import Literal

import pandas as pd
from matplotlib.figure import Figure


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Items:
    items: list[str]


@dataclass(frozen=True)
class Table:
    table: pd.DataFrame


@dataclass(frozen=True)
class Picture:
    figure: Figure
    caption: str
    # If given, the figure is also saved as figures/<name>.svg. It must not hold the user's text.
    name: str | None = None


@dataclass(frozen=True)
class Maps:
    """Two maps side by side, with pickers for what each shows."""

    positions: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    """Spots by features, for the truth or for each method."""
    feature_kind: str
    features: list[str]
    scale: Literal["unit", "own", "labels"]
    """From 0 to 1, from each map's own low to its high, or numbered labels."""
    caption: str
    tops: dict[str, float] = field(default_factory=dict)
    """For the tables whose scale ends elsewhere than at 1."""


@dataclass(frozen=True)
class Folded:
    """Closed until the reader opens it."""

    title: str
    blocks: list["Block"]
    open: bool = False


Block = Text | Items | Table | Picture | Maps | Folded


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block] = field(default_factory=list)

"""What a section of the report is made of. All text in these is plain, and is escaped when the page is written."""

from dataclasses import dataclass, field

import pandas as pd
from matplotlib.figure import Figure

from spotcube.figures.map_values import Maps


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

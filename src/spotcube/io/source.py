"""What the reader of a format hands over, before anything is chosen or checked."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from spotcube.errors import UserError


class InputError(UserError):
    """A mistake within a file. `spotcube.io.files.reading` puts the file's name before it."""


class Claim(IntEnum):
    """How strong a matrix's claim to be the raw counts is, the strongest first."""

    NAMED = 0  # called counts
    MAIN = 1  # X, .raw, or the only matrix
    OTHER = 2  # taken if it is the only one that holds counts
    DERIVED = 3  # whole numbers that are not the raw counts, such as SCT's: taken only when asked for


class Expression(NamedTuple):
    values: sparse.csr_matrix  # cells by genes
    var: pd.DataFrame
    cells: pd.Index | None = None  # the rows' ids, where they may differ from the source's


@dataclass
class Matrix:
    name: str  # what counts_layer calls it
    place: str  # what messages call it
    claim: Claim
    load: Callable[[], Expression]
    peek: Callable[[], np.ndarray] | None = None  # its first values, to rule it out without loading it


@dataclass
class Source:
    obs: pd.DataFrame
    matrices: list[Matrix]
    obsm: dict[str, Any] = field(default_factory=dict)  # in the order of obs
    uns: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    unwanted: np.ndarray | None = None  # rows to drop, for a reason that the notes give


def only_matrix(place: str, expression: Expression) -> list[Matrix]:
    return [Matrix("X", place, Claim.MAIN, lambda: expression)]

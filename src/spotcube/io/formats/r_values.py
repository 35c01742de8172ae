"""R objects as the rdata package parses them, converted only where they are looked at.

rdata's own converter takes the whole object, and stops at the functions in the log of a processed Seurat object.
"""

import warnings
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from rdata.conversion import convert_char
from rdata.parser import RObject, RObjectType
from scipy import sparse

from spotcube.io.contents import InputError
from spotcube.io.files import check_size, parsing
from spotcube.io.matrices import from_dense

KIND = "an .rds or .RData file"
_ATOMIC = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL, RObjectType.STR)


class RValue:
    """A slot or an element that is not there is NULL, which is false."""

    def __init__(self, node: RObject | None, encoding: str) -> None:
        while node is not None and node.info.type is RObjectType.REF:
            node = node.referenced_object
        # An S4 slot holds NULL as a symbol.
        is_null = node is None or node.info.type in (RObjectType.NILVALUE, RObjectType.NIL, RObjectType.SYM)
        self._type = RObjectType.NIL if node is None or is_null else node.info.type
        self._value: Any = [] if node is None or is_null else node.value
        self._node = node
        self._attributes = None if node is None else node.attributes
        self._encoding = encoding

    def __bool__(self) -> bool:
        return self._type is not RObjectType.NIL

    @cached_property
    def _slots(self) -> dict[str, "RValue"]:
        return self._pairs(self._attributes)

    def workspace(self) -> dict[str, "RValue"]:
        """The objects that save() wrote, by name, or none if this is one object."""
        return self._pairs(self._node)

    def _pairs(self, link: RObject | None) -> dict[str, "RValue"]:
        found = {}
        while link is not None and link.info.type is RObjectType.LIST and link.tag is not None:
            symbol = link.tag.referenced_object or link.tag
            found[symbol.value.value.decode(errors="replace")] = RValue(link.value[0], self._encoding)
            link = link.value[1]
        return found

    def slot(self, name: str) -> "RValue":
        """An S4 slot, or any other attribute."""
        return self._slots.get(name, RValue(None, self._encoding))

    @property
    def kind(self) -> str:
        return next(iter(self.slot("class").texts()), None) or self._type.name.lower()

    @property
    def is_table(self) -> bool:
        return bool({"data.frame", "DFrame", "DataFrame"} & set(self.slot("class").texts()))

    @property
    def elements(self) -> list["RValue"]:
        return [RValue(node, self._encoding) for node in self._value] if self._type is RObjectType.VEC else []

    def items(self) -> Iterator[tuple[str, "RValue"]]:
        return zip(self.slot("names").texts(), self.elements, strict=False)

    def element(self, name: str) -> "RValue":
        return dict(self.items()).get(name, RValue(None, self._encoding))

    def texts(self) -> list[Any]:
        """A character vector, with None for NA."""
        if self._type is not RObjectType.STR:
            return []
        with warnings.catch_warnings(action="ignore"):
            return [convert_char(node, default_encoding=self._encoding) for node in self._value]

    def numbers(self) -> np.ndarray:
        """A numeric or logical vector, flat, with NaN for NA."""
        return self._value.astype(float).filled(np.nan) if np.ma.is_masked(self._value) else np.asarray(self._value)

    def column(self) -> Any:
        """A vector or a factor as the column of a table, and None for anything else."""
        if self._type not in _ATOMIC or len(self.slot("dim").numbers()) > 1:
            return None
        if levels := self.slot("levels"):
            return np.array([None, *levels.texts()], dtype=object)[np.nan_to_num(self.numbers()).astype(int)]
        if self._type is RObjectType.STR:
            return np.array(self.texts(), dtype=object)
        return self.numbers()

    def table(self) -> pd.DataFrame:
        """A data.frame, or Bioconductor's DataFrame. The index is a RangeIndex if the rows have no names."""
        is_s4 = self._type is RObjectType.S4
        names = self.slot("rownames" if is_s4 else "row.names").texts()
        columns = [(name, value.column()) for name, value in (self.slot("listData") if is_s4 else self).items()]
        plain = [pd.Series(column, name=name) for name, column in columns if column is not None]
        table = pd.concat(plain, axis=1) if plain else pd.DataFrame(index=range(len(names)))
        return table.set_axis(pd.Index(names, dtype=object)) if names else table

    def shape(self) -> tuple[int, ...]:
        if self.kind == "data.frame":
            return len(self.elements[0].numbers()) if self.elements else 0, len(self.elements)
        return tuple(int(size) for size in (self.slot("Dim") or self.slot("dim")).numbers())

    def dimnames(self) -> tuple[list[str], list[str]]:
        if self.kind == "data.frame":
            return self.slot("row.names").texts(), self.slot("names").texts()
        names = [value.texts() for value in (self.slot("Dimnames") or self.slot("dimnames")).elements]
        return (names[0], names[1]) if names else ([], [])

    def array(self) -> np.ndarray:
        if self.kind == "data.frame":
            return np.column_stack([column.numbers() for column in self.elements])
        return (self.slot("x") or self).numbers().reshape(self.shape(), order="F")

    def transposed(self) -> sparse.csr_matrix:
        """R's genes by cells as cells by genes."""
        if not self.is_matrix():
            raise InputError(
                f"holds its counts as '{self.kind}', which keeps them in other files or in a form that cannot be read."
                ' In R, convert them with as(counts, "dgCMatrix") and save the object again.'
            )
        genes, cells = self.shape()
        values, i, j, p = (self.slot(name).numbers() for name in "xijp")
        is_sparse = self.kind.endswith(("CMatrix", "RMatrix", "TMatrix"))
        check_size(cells, genes, len(values) if is_sparse else None)
        with parsing(KIND):
            if not is_sparse:
                return from_dense(self.array().T)
            if self.kind == "dgTMatrix":
                return sparse.csr_matrix((values, (j, i)), (cells, genes))
            layout, indices = (sparse.csr_matrix, i) if self.kind == "dgCMatrix" else (sparse.csc_matrix, j)
            matrix = layout((values, indices, p), (cells, genes))
            matrix.check_format()
            return matrix.tocsr()

    def is_matrix(self) -> bool:
        if self.kind == "data.frame":
            return all(column.kind in ("int", "real") for column in self.elements)
        is_plain = self._type in (RObjectType.INT, RObjectType.REAL) and len(self.shape()) == 2
        return is_plain or self.kind in ("dgCMatrix", "dgRMatrix", "dgTMatrix", "dgeMatrix")

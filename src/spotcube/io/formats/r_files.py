"""An .rds or .RData file, parsed by rdata, or with R's help where rdata cannot."""

import gzip
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rdata.parser import DEFAULT_ALTREP_MAP, RData, parse_file
from rdata.parser._xdr import ParserXDR

from spotcube.errors import listing
from spotcube.io.contents import InputError
from spotcube.io.files import damaged, parsing
from spotcube.io.formats.r_values import KIND, RValue
from spotcube.io.matrices import chunks

_SIGNS_OF_DAMAGE = ("Unknown file format", "buffer size", "Compressed data ended")

# Saves a copy that holds only data. It calls no S4 method, so it needs none of the packages that made the object.
_R_KEEP_DATA = """function(from, to) {
  plain <- function(x) {
    if (typeof(x) == "list") {
      kept <- attributes(x)
      attributes(x) <- NULL
      x <- lapply(x, plain)
      attributes(x) <- kept
    } else if (!typeof(x) %in% c("S4", "logical", "integer", "double", "character")) {
      return(NULL)
    }
    for (name in setdiff(names(attributes(x)), c("class", "dim", "names", "row.names", "levels"))) {
      attr(x, name) <- plain(attr(x, name, exact = TRUE))
    }
    x
  }
  if (grepl("[.]rda(ta)?([.]gz)?$", from, ignore.case = TRUE)) {
    kept <- as.pairlist(plain(mget(suppressWarnings(load(from, loaded <- new.env())), loaded)))
  } else {
    kept <- plain(suppressWarnings(readRDS(from)))
  }
  saveRDS(kept, to, version = 2, compress = FALSE)
  NULL
}"""


class _StreamParser(ParserXDR):
    """rdata's parser, fed from the file. On its own it keeps two unpacked copies of the file beside the result."""

    def __init__(self, file: Any) -> None:
        super().__init__(memoryview(b""), expand_altrep=True, altrep_constructor_dict=DEFAULT_ALTREP_MAP)
        self.file = file

    def parse_int(self) -> int:
        return int.from_bytes(self.parse_string(4), signed=True)

    def parse_string(self, length: int) -> bytes:
        if len(read := self.file.read(length)) < length:
            raise EOFError("it ends too early")
        return read

    def _parse_array_values(self, dtype: Any, length: int) -> np.ndarray:
        values = np.empty(length, dtype)
        for part in chunks(length):
            values[part] = np.frombuffer(self.parse_string(values[part].nbytes), values.dtype.newbyteorder(">"))
        return values


def read_r_table(path: Path) -> pd.DataFrame:
    """The one data.frame in the file, or its matrix or named vector as a table."""
    value = parse_rds(path)
    objects = value.workspace() or {"celltype": value}
    tables = {name: table for name, value in objects.items() if (table := _as_table(name, value)) is not None}
    if len(tables) != 1:
        found = f"several tables ({listing(tables)})" if tables else "no table"
        raise InputError(f"holds {found}. In R, save one data.frame with saveRDS().")
    return next(iter(tables.values()))


def _as_table(name: str, value: RValue) -> pd.DataFrame | None:
    if value.is_table:
        return value.table()
    if value.is_matrix() and value.kind in ("int", "real") and all(names := value.dimnames()):
        return pd.DataFrame(value.array(), *names)
    if (ids := value.slot("names").texts()) and (column := value.column()) is not None:
        return pd.DataFrame({name: column}, ids)
    return None


def parse_rds(path: Path) -> RValue:
    with parsing(KIND):
        try:
            return _parse(path)
        except (NotImplementedError, ValueError, KeyError, AssertionError, RecursionError) as error:
            cause = str(error) or type(error).__name__
            if any(sign in cause for sign in _SIGNS_OF_DAMAGE):
                raise damaged(KIND, cause) from None
    return _parse_through_r(path, cause)


def _parse(path: Path) -> RValue:
    with warnings.catch_warnings(action="ignore"):
        parsed = _stream(path) or parse_file(path, extension=".rds")
    return RValue(parsed.object, parsed.extra.encoding or "utf-8")


def _stream(path: Path) -> RData | None:
    """None unless the file is as saveRDS or save writes it by default."""
    with gzip.open(path) as file:
        header = b""
        with suppress(gzip.BadGzipFile):
            header = file.read(2)
            if header == b"RD":  # a workspace starts with RDX3 on a line of its own
                header = file.read(5)[3:]
        if header != b"X\n":
            return None
        parser = _StreamParser(file)
        parsed = parser.parse_all()
        parser.check_complete()  # which also has gzip verify its checksum
    return parsed


def _parse_through_r(path: Path, cause: str) -> RValue:
    try:
        from rpy2 import robjects
    except Exception:  # without R, rpy2 fails in many ways
        raise InputError(
            f"holds something that only R can read ({cause}). Install R and rpy2 (pip install rpy2), or save"
            " it again in R without its functions. For a Seurat object: x@commands <- list(); x@tools <- list();"
            " x@misc <- list(); saveRDS(x, file)."
        ) from None
    from rpy2.rinterface_lib.embedded import RRuntimeError

    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "data.rds"
        try:
            robjects.r(_R_KEEP_DATA)(str(path.resolve()), str(copy))
        except RRuntimeError as error:
            raise damaged(KIND, " ".join(str(error).split())) from None
        with parsing(KIND):
            return _parse(copy)

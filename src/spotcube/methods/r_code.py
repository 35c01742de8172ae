"""Calls the R scripts of the methods that run in R, through rpy2."""

from pathlib import Path
from typing import Any

import numpy as np
from anndata import AnnData

from spotcube.errors import UserError
from spotcube.options import Options


class RCode:
    """The functions that some scripts define. `package` is named when R stops."""

    def __init__(self, package: str, *scripts: Path) -> None:
        from rpy2 import robjects

        self.package, self.functions = package, robjects.r["new.env"]()
        for script in scripts:
            robjects.r["sys.source"](str(script), self.functions)

    def __call__(self, function: str, *arguments: Any) -> Any:
        from rpy2 import rinterface, robjects
        from rpy2.rinterface_lib.embedded import RRuntimeError

        # Seurat turns the whole call stack into text, which takes minutes if it holds data in place of names.
        frame = robjects.r["new.env"](parent=self.functions)
        names = [f"argument{number}" for number in range(len(arguments))]
        for name, value in zip(names, arguments, strict=True):
            frame[name] = _in_r(value)
        try:
            return rinterface.evalr(f"suppressMessages({function}({', '.join(names)}))", envir=frame)
        except RRuntimeError as error:
            said = str(error).strip()
            raise UserError(f"{self.package} cannot work with these data and settings. R said: {said}") from error


def sparse_parts(data: AnnData) -> tuple[Any, ...]:
    """Values, rows, column starts, genes and ids. Rows of cells, compressed, are R's columns of cells."""
    return data.X.data, data.X.indices, data.X.indptr, list(data.var_names), list(data.obs_names)


def _in_r(value: Any) -> Any:
    """Settings become a list, a list becomes text, and a matrix is transposed."""
    from rpy2 import rinterface, robjects

    if isinstance(value, Options):
        return robjects.r["list"](**value.model_dump())
    if isinstance(value, list):
        return rinterface.StrSexpVector(value)
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype.kind == "i":
        vector = rinterface.IntSexpVector.from_memoryview(value.astype(np.int32).ravel().data)
    else:
        vector = rinterface.FloatSexpVector.from_memoryview(value.astype(np.float64).ravel().data)
    return robjects.r["matrix"](vector, nrow=value.shape[1]) if value.ndim == 2 else vector

import warnings

import anndata
import pytest

from tests.support import toy_cells


@pytest.fixture
def cells():
    return toy_cells(cells_per_type=8, genes=40)


@pytest.fixture
def save(tmp_path):
    """Write an AnnData as a user's own code would, or text or bytes as they are."""

    def write(content, name="input.h5ad"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, anndata.AnnData):
            with warnings.catch_warnings(action="ignore"), anndata.settings.override(allow_write_nullable_strings=True):
                content.write_h5ad(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write

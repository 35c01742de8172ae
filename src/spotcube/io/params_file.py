"""Params files, in YAML or JSON."""

from pathlib import Path
from typing import Any

import yaml


def read_params_file(path: Path) -> dict[str, Any]:
    return yaml.safe_load(Path(path).read_bytes()) or {}

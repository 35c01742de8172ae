"""Python runs this at start-up when its folder is on PYTHONPATH. It loads the spotcube that it belongs to.

Putting spotcube's parent folder on the path instead would expose the rest of that site-packages.
"""

import importlib.util
import sys
from pathlib import Path

_spec = importlib.util.spec_from_file_location("spotcube", Path(__file__).parents[2] / "__init__.py")
assert _spec and _spec.loader
sys.modules["spotcube"] = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(sys.modules["spotcube"])

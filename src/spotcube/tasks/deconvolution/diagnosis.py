"""How well the reference's types can explain each spot of a real slide."""

import pandas as pd

from spotcube.methods.fitting import Pair
from spotcube.scoring.diagnostics import fit_residual


def diagnose(pair: Pair) -> pd.DataFrame:
    return fit_residual(pair.slide, pair.reference).to_frame("residual")

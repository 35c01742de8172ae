"""What to expect of a method's estimates for a real slide, from the uncertainty that `adaptive` finds on that slide."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

# One cell in fifty. Without it, a type that is absent from the whole slide would still be called in some spots.
LEAST_THRESHOLD = 0.02
# The width of a normal 90% interval, in standard deviations.
_INTERVAL_WIDTH = 3.29
_SURE_SPOTS = 0.01
_LIKELY = 0.6
_SOME_ABSENCE = 0.05


@dataclass(frozen=True)
class Uncertainty:
    """Tables of spots by types, with no NA."""

    shares: pd.DataFrame
    lower: pd.DataFrame
    upper: pd.DataFrame
    presence: pd.DataFrame

    def expected_correlation(self, estimate: pd.DataFrame) -> pd.Series:
        """With the truth, which scatters around `shares` as far as the intervals say."""
        signal, noise = self.shares.var(), (((self.upper - self.lower) / _INTERVAL_WIDTH) ** 2).mean()
        with np.errstate(invalid="ignore", divide="ignore"):
            return (estimate.corrwith(self.shares) * np.sqrt(signal / (signal + noise))).fillna(0)

    def thresholds(self, estimate: pd.DataFrame, false_positive_rate: float) -> pd.Series:
        """For each type, the share that so many of the spots without it exceed. Each spot counts by that chance.

        NaN for a type that nearly every spot holds, since the slide then does not show what its absence looks like.
        """
        absence = 1 - self.presence.loc[estimate.index, estimate.columns] + 1e-9
        found = np.quantile(estimate, 1 - false_positive_rate, axis=0, weights=absence, method="inverted_cdf")
        return pd.Series(found, estimate.columns).clip(lower=LEAST_THRESHOLD).where(absence.mean() >= _SOME_ABSENCE)

    def is_detected(self) -> pd.Series:
        """Whether the type is likely present in the spots that speak most for it: one in a hundred, and 10 at most."""
        spots = int(np.clip(_SURE_SPOTS * len(self.presence), 1, 10))
        return self.presence.apply(lambda chances: chances.nlargest(spots).mean() >= _LIKELY)

"""From how a type fares on simulated slides to how it will on a real one, which is harder."""

from functools import cache, cached_property

import numpy as np
import pandas as pd

from spotcube.io.datasets import stamped_settings
from spotcube.scoring.deconvolution import align, filled, merge_types, scored_truth
from spotcube.scoring.trials import Trials, correlations, noise_of, with_noise_times
from spotcube.simulate.split import MIN_CELLS
from spotcube.tasks.deconvolution.diagnosis import read_uncertainty
from spotcube.tasks.results import Results
from spotcube.tasks.sweep import REFERENCE_CELLS, Setting, Sweep

# These were set on the cases that docs/validation/design.md names, and not on those that it holds out.
# A real slide has this many times the noise of one that was simulated with no pilot.
_REAL_NOISE = 2.0
# With a pilot, the part that its own uncertainty has in the correlation at the starting point.
_PILOTS_SAY = 0.75
# Real errors are shared by neighbouring cells, so they average out less in a larger spot than simulated ones do. The
# noise grows with this power of the area: away from the pilot's, or with no pilot, beyond a spot of the usual cells.
_PER_AREA, _USUAL_CELLS = 0.25, 10
# The standard deviation of a real correlation about its forecast, on Fisher's scale.
_DOUBT_WITH_PILOT, _DOUBT_WITHOUT = 0.2, 0.35
# No reference is taken to remove more than this part of the noise that is left with the user's.
_MOST_GAIN = 0.5


class Forecast:
    """Of one method, at the labels that are scored. A sweep with no starting point forecasts its simulations alone."""

    def __init__(self, results: Results, sweep: Sweep, method: str) -> None:
        self.results, self.sweep, self.method, self.new_labels = results, sweep, method, results.run["new_labels"]
        self.trials, self._estimate = cache(self._trials), cache(self._read_estimate)
        self.pilot = sweep.start.pilot if sweep.start else None
        self.doubt = 0.0 if sweep.start is None else _DOUBT_WITH_PILOT if self.pilot else _DOUBT_WITHOUT

    def datasets(self, scenario: str) -> list[str]:
        """By replicate."""
        return list(self.results.slides.index[self.results.slides["scenario"] == scenario])

    def correlation(self, setting: Setting) -> pd.Series:
        simulated = self.trials(setting.scenario).correlation
        if self.sweep.start is None:
            return simulated
        made = stamped_settings(self.results.slide(self.datasets(setting.scenario)[0]))
        expected = with_noise_times(simulated, _REAL_NOISE * max(1, made["cells_per_spot"] / _USUAL_CELLS) ** _PER_AREA)
        if self.pilot:
            expected = self._with_pilot(setting, made["area"]).reindex(expected.index).fillna(expected)
        return with_noise_times(expected, self._gain(setting).reindex(expected.index).fillna(1))

    def is_extrapolated(self, setting: Setting) -> pd.Series:
        return self._reference_cells < setting.values.get(REFERENCE_CELLS, 0)

    @cached_property
    def pilots_shares(self) -> pd.Series | None:
        estimate = self._estimate(self.pilot) if self.pilot else None
        return None if estimate is None else estimate.mean()

    def _with_pilot(self, setting: Setting, area: float) -> pd.Series:
        """NaN for a type that the pilot does not show."""
        assert self.sweep.start is not None
        simulated, at_start = (self.trials(each.scenario).correlation for each in (setting, self.sweep.start))
        level = _PILOTS_SAY * self._pilots_own + (1 - _PILOTS_SAY) * at_start
        if (kept := self._kept_on_pilot(setting)) is not None:
            return level * kept
        return with_noise_times(simulated, noise_of(level) / noise_of(at_start) * max(area, 1 / area) ** _PER_AREA)

    @cached_property
    def _pilots_own(self) -> pd.Series:
        assert self.pilot is not None
        uncertainty, estimate = read_uncertainty(self.results, self.pilot), self._estimate(self.pilot)
        assert estimate is not None
        expected = uncertainty.expected_correlation(estimate.reindex(uncertainty.shares.index))
        return expected.where(uncertainty.is_detected())

    def _kept_on_pilot(self, setting: Setting) -> pd.Series | None:
        """How well the estimates for the lessened pilot follow those for the whole, if it could be made as asked.

        What they lose is noise, which has nothing to do with the truth, so they lose as much of that.
        """
        if setting.pilot is None or stamped_settings(self.results.slide(setting.pilot)).get("level", 1) > 1:
            return None
        assert self.pilot is not None
        whole, lessened = self._estimate(self.pilot), self._estimate(setting.pilot)
        return None if whole is None or lessened is None else correlations(whole, lessened)

    def _gain(self, setting: Setting) -> pd.Series:
        """The factor on the noise with more reference cells than the user has. Their part of it falls as 1 / cells."""
        start, small, cells = self.sweep.start, self.sweep.small_reference, self._reference_cells
        if start is None or small is None or REFERENCE_CELLS not in setting.values:
            return pd.Series(dtype=float)
        with_few, with_all = (noise_of(self.trials(each.scenario).correlation) for each in (small, start))
        slope = (with_few / with_all - 1).clip(lower=0) / (1 / MIN_CELLS - 1 / cells)
        return 1 - (slope * (1 / cells - 1 / setting.values[REFERENCE_CELLS])).clip(0, _MOST_GAIN)

    @cached_property
    def _reference_cells(self) -> pd.Series:
        """Of a merged label, those of its largest type."""
        return (
            pd.Series(self.sweep.reference_cells, dtype=float).groupby(lambda old: self.new_labels.get(old, old)).max()
        )

    def _read_estimate(self, dataset: str) -> pd.DataFrame | None:
        estimate = self.results.estimate(dataset, self.method)
        return None if estimate is None else merge_types(estimate.dropna(), self.new_labels)

    def _trials(self, scenario: str) -> Trials:
        """A method that failed on a slide scores there as a uniform guess."""
        pairs = []
        for dataset in self.datasets(scenario):
            truth = merge_types(scored_truth(self.results.outline(dataset)), self.new_labels)
            estimate = self._estimate(dataset)
            pairs.append(align(truth, filled(truth * np.nan) if estimate is None else estimate)[:2])
        return Trials(*zip(*pairs, strict=True))

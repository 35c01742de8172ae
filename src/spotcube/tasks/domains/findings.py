"""Hands the user's slides back with the domains that each method found."""

from anndata import AnnData

from spotcube.io import layout, slots
from spotcube.io.datasets import annotating
from spotcube.tasks.results import Results

_PREFIX = f"{slots.DOMAIN}_by_"


def write_findings(results: Results) -> None:
    for name in results.given_slides:
        with annotating(results.path(layout.dataset(name))) as slide:
            annotate_slide(results, name, slide)


def annotate_slide(results: Results, name: str, slide: AnnData) -> None:
    # An earlier run's must not pass for this one's.
    slide.obs = slide.obs.loc[:, ~slide.obs.columns.str.startswith(_PREFIX)].copy()
    for method, estimate in results.estimates(name).items():
        slide.obs[_PREFIX + method] = estimate[slots.DOMAIN].astype("category")

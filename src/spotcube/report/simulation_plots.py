"""The set of pictures that shows one simulation."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from anndata import AnnData

from spotcube.io import slots
from spotcube.io.datasets import stamped_settings
from spotcube.report import maps
from spotcube.report.style import save_figure
from spotcube.simulate.assay.panel import choose_panel
from spotcube.simulate.assay.slides import cell_positions
from spotcube.simulate.tissue.planes import find_planes, regions_of

DEFAULT_GENES = 4


def write_simulation_plots(
    folder: Path, tissue: AnnData, slide: AnnData, fine: AnnData | None = None, genes: Sequence[str] = ()
) -> None:
    """Write types.png, regions.png and genes.png; spots.png and composition.png for spots; and more where they apply.

    With no `genes`, a few markers are drawn.
    """
    planes = find_planes(tissue, stamped_settings(slide)["assay"]["field_key"])
    cells = AnnData(
        obs=tissue.obs.assign(**{slots.REGION: regions_of(tissue)}),
        obsm={slots.SPATIAL: cell_positions(tissue, planes)},
        uns=tissue.uns,
    )
    if not genes:
        measured = tissue if slide.var_names.equals(tissue.var_names) else slide
        genes = list(choose_panel(measured, "marker", DEFAULT_GENES, np.random.default_rng(0)))
    figures = {
        "types": maps.plot_types(cells),
        "regions": maps.plot_types(cells, slots.REGION),
        "genes": maps.plot_genes(slide, genes),
    }
    if slots.SPOT_CELLS in slide.uns:
        figures |= {"spots": maps.plot_types(cells, slide=slide), "composition": maps.plot_composition(slide)}
    if fine is not None:
        figures["fine"] = maps.plot_composition(fine)
    if cells.obsm[slots.SPATIAL].shape[1] == 3:
        figures["tissue_3d"] = maps.plot_tissue_3d(cells)
    for name, figure in figures.items():
        save_figure(figure, folder / f"{name}.png")

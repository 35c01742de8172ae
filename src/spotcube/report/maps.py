"""Pictures of tissues and slides. Each function returns a Figure; 3D data get a panel per slice."""

import math
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, PolyCollection
from matplotlib.colors import ListedColormap, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy import sparse
from scipy.spatial import KDTree

from spotcube.errors import UserError, suggest
from spotcube.expression import holds_counts
from spotcube.io import slots
from spotcube.io.datasets import stamped_settings, truth_table
from spotcube.report.map_values import Maps, on_scale
from spotcube.report.style import NEUTRAL, PALETTE, SEQUENTIAL, figure_style, type_colours
from spotcube.simulate.tissue.fields import BACKGROUND
from spotcube.simulate.tissue.planes import slice_axes, slice_masks

PANEL_INCHES = 4.2
SMALL_PANEL_INCHES = 2.6
MOST_COLUMNS = 4
MOST_PIES = 5_000
MOST_POINTS_IN_3D = 40_000
MOST_SMOOTH_DOTS = 3_000  # beyond it, smooth edges only blur the colours and swell the file
PIE_CORNERS = 24
_MOST_STILL_COLUMNS = 6
_STILL_INCHES = 1.3
# The area that the dots of one still panel cover together, in square points.
_INK = 7000


def draw_maps(maps: Maps) -> Figure:
    """A row of panels per source and a column per feature; or, with one feature, the sources side by side."""
    features, (x, y) = maps.features, maps.places.points.T
    is_labels, is_single = maps.scale == "domains", len(features) == 1
    colours = (ListedColormap(PALETTE) if is_labels else colormaps[SEQUENTIAL]).with_extremes(bad=NEUTRAL)
    across = min(len(maps.tables), _MOST_STILL_COLUMNS) if is_single else len(features)
    down = -(-len(maps.tables) * len(features) // across)
    with figure_style():
        figure = Figure((_STILL_INCHES * across + 1.6, (_STILL_INCHES + 0.2 * is_single) * down + 0.4))
        panels = iter(grid := figure.subplots(down, across, squeeze=False).ravel())
        for row, source in enumerate(maps.tables):
            for column, (feature, values) in enumerate(on_scale(maps, source)[features].items()):
                axes = next(panels)
                dots = axes.scatter(x, y, min(_INK / len(x), 150), values, cmap=colours, plotnonfinite=True)
                dots.set(clim=(-0.5, len(PALETTE) - 0.5) if is_labels else (0, 1), linewidth=0, rasterized=True)
                if is_single or not row:
                    axes.set_title(textwrap.fill(source if is_single else str(feature), 19), size=8)
                if not is_single and not column:
                    axes.set_ylabel(source, rotation=0, ha="right", va="center")
        for axes in grid:
            axes.set(xticks=[], yticks=[], aspect="equal", frame_on=False)
            axes.invert_yaxis()
        if not is_labels:
            bar = figure.colorbar(dots, ax=grid, shrink=min(1, 2 / down), fraction=0.02)
            if maps.scale == "own":
                bar.set_ticks([0, 1], labels=["low", "high"])
    return figure


def plot_types(cells: AnnData, key: str = slots.CELL_TYPE, slide: AnnData | None = None) -> Figure:
    """Cells or spots, coloured by a column of labels. The discs of a `slide` made from them are outlined."""
    labels, colours, painted = _paint(cells, key)
    with figure_style():
        figure, panels = _panels(cells)
        outlines = dict(slice_masks(slide)) if slide is not None else {}
        for axes, name, rows in panels:
            _dots(axes, _flat(cells)[rows], color=painted[rows])
            if slide is not None and name in outlines and (diameter := _spot_diameter(slide)):
                _discs(axes, _flat(slide)[outlines[name]], diameter, facecolor="none", edgecolor="black", linewidth=0.7)
        _legend(figure, colours, labels.unique())
    return figure


def plot_genes(data: AnnData, genes: Sequence[str]) -> Figure:
    """Each gene's counts, on a log scale. Of 3D data, the middle slice is shown."""
    check_genes(genes, data.var_names)
    slices = slice_masks(data)
    rows = slices[len(slices) // 2][1]
    matrix = sparse.csr_matrix(data.X)[:, data.var_names.get_indexer(genes)][rows]
    unit, values = ("log(1 + counts)", matrix.log1p()) if holds_counts(matrix) else ("log value", matrix)
    with figure_style():
        figure, all_axes = _grid(len(genes), extra_inches=0.6 * min(len(genes), MOST_COLUMNS))
        for axes, gene, column in zip(all_axes, genes, values.toarray().T, strict=True):
            dots = _dots(axes, _flat(data)[rows], array=column, cmap=SEQUENTIAL, clim=(0, column.max() or 1))
            figure.colorbar(dots, ax=axes, shrink=0.7)
            axes.set_title(gene)
        figure.supxlabel(unit, size="medium")
    return figure


def plot_composition(slide: AnnData, proportions: pd.DataFrame | None = None) -> Figure:
    """A pie per spot, of the truth or of `proportions` (spots by types, joined by id).

    Where pies would be too small to see, each spot has the colour of its largest share.
    """
    table = truth_table(slide) if proportions is None else proportions.reindex(slide.obs_names)
    if table is None:
        raise UserError("The slide has no truth to draw. Give a table of proportions.")
    shares, colours = table.fillna(0).to_numpy(float), type_colours(table.columns)
    palette = to_rgba_array([colours[str(label)] for label in table.columns])
    with figure_style():
        figure, panels = _panels(slide)
        for axes, _, rows in panels:
            points, own = _flat(slide)[rows], shares[rows]
            if len(points) > MOST_PIES:
                _dots(axes, points, color=np.where(own.any(axis=1)[:, None], palette[own.argmax(axis=1)], 0))
                figure.supxlabel("Each spot's largest share", size="medium")
            else:
                _pies(axes, points, own, palette)
        _legend(figure, colours, table.columns[shares.any(axis=0)])
    return figure


def plot_tissue_3d(cells: AnnData, key: str = slots.CELL_TYPE) -> Figure:
    """A block of tissue, coloured by a column of labels."""
    points = np.asarray(cells.obsm[slots.SPATIAL])
    if points.shape[1] != 3:
        raise UserError("The tissue is flat. Simulate it with tissue.dimensions: 3.")
    labels, colours, painted = _paint(cells, key)
    shown = slice(None, None, math.ceil(len(points) / MOST_POINTS_IN_3D))
    with figure_style():
        figure = Figure((PANEL_INCHES + 1.9, PANEL_INCHES))
        axes = figure.add_subplot(projection="3d", xlabel="x", ylabel="y", zlabel="z")
        axes.scatter(*points[shown].T, c=painted[shown], s=7, linewidths=0, depthshade=False)
        axes.set_box_aspect((1, 1, 1), zoom=0.88)
        _legend(figure, colours, labels.unique())
    return figure


def _paint(cells: AnnData, key: str) -> tuple[pd.Categorical, dict[str, str], np.ndarray]:
    if key not in cells.obs:
        raise UserError(f"There is no column '{key}' to colour by. {suggest(key, cells.obs.columns)}")
    labels = pd.Categorical(cells.obs[key]).rename_categories(str)
    colours = type_colours(labels.categories)
    if key == slots.REGION and BACKGROUND in colours:
        colours = type_colours(labels.categories.drop(BACKGROUND)) | {BACKGROUND: NEUTRAL}
    # A missing label has the code -1, and so the last colour.
    return labels, colours, to_rgba_array([*(colours[label] for label in labels.categories), NEUTRAL])[labels.codes]


def _flat(data: AnnData) -> np.ndarray:
    return np.asarray(data.obsm[slots.SPATIAL], float)[:, slice_axes(data)[:2]]


def _spot_diameter(slide: AnnData) -> float | None:
    return stamped_settings(slide).get("spots", {}).get("diameter")


def _grid(n_panels: int, extra_inches: float) -> tuple[Figure, list[Axes]]:
    rows = math.ceil(n_panels / MOST_COLUMNS)
    columns = math.ceil(n_panels / rows)
    inches = PANEL_INCHES if n_panels == 1 else SMALL_PANEL_INCHES
    figure = Figure((columns * inches + extra_inches, rows * inches + 0.3 * (n_panels > 1)), layout="compressed")
    return figure, [figure.add_subplot(rows, columns, place + 1, aspect="equal") for place in range(n_panels)]


def _panels(data: AnnData) -> tuple[Figure, Iterator[tuple[Axes, str, np.ndarray]]]:
    names, masks = zip(*slice_masks(data), strict=True)
    figure, all_axes = _grid(len(names), extra_inches=1.9)
    for axes, name in zip(all_axes, names, strict=True):
        axes.set_title(name)
        if name:
            axes.set(**{f"{side}label": "xyz"[axis] for side, axis in zip("xy", slice_axes(data), strict=False)})
    return figure, zip(all_axes, names, masks, strict=True)


def _spacing(points: np.ndarray, quantile: float) -> float:
    distinct = np.unique(points, axis=0)
    if len(distinct) < 2:
        return 1.0
    return float(np.quantile(KDTree(distinct).query(distinct[:: len(distinct) // 5000 + 1], k=[2])[0], quantile))


def _frame(axes: Axes, points: np.ndarray, diameter: float) -> None:
    axes.update_datalim([points.min(axis=0) - diameter / 2, points.max(axis=0) + diameter / 2])
    axes.margins(0.01)
    axes.autoscale_view()
    axes.yaxis.set_inverted(True)


def _discs(axes: Axes, points: np.ndarray, diameter: float, **style: object) -> EllipseCollection:
    discs = EllipseCollection(diameter, diameter, 0, units="xy", offsets=points, offset_transform=axes.transData)
    discs.update({"rasterized": True, **style})
    axes.add_collection(discs, autolim=False)
    _frame(axes, points, diameter)
    return discs


def _dots(axes: Axes, points: np.ndarray, **style: object) -> EllipseCollection:
    """Spots on a lattice just touch; scattered cells overlap a little, so that the tissue looks filled."""
    return _discs(
        axes, points, _spacing(points, 0.95), linewidth=0, antialiased=len(points) < MOST_SMOOTH_DOTS, **style
    )


def _pies(axes: Axes, points: np.ndarray, shares: np.ndarray, palette: np.ndarray) -> None:
    diameter = 0.95 * _spacing(points, 0.25)
    spot, kind = np.nonzero(shares > 0)
    turns = shares[spot, kind] / shares.sum(axis=1)[spot]
    ends = shares.cumsum(axis=1)[spot, kind] / shares.sum(axis=1)[spot]
    angles = 2 * np.pi * np.linspace(ends - turns, ends, PIE_CORNERS, axis=1)
    rims = np.stack([np.sin(angles), np.cos(angles)], axis=2) * diameter / 2
    wedges = np.pad(rims, ((0, 0), (1, 0), (0, 0))) + points[spot, None]
    axes.add_collection(PolyCollection(list(wedges), facecolors=palette[kind], linewidths=0, rasterized=True))
    _frame(axes, points, diameter)


def _legend(figure: Figure, colours: Mapping[str, str], present: Iterable[str]) -> None:
    labels = sorted({str(label) for label in present} & set(colours))
    handles = [Patch(color=colours[label]) for label in labels]
    columns = len(labels) // int(5 * figure.get_figheight()) + 1
    figure.set_figwidth(figure.get_figwidth() + 1.5 * (columns - 1))
    legend = figure.legend(handles, [" "] * len(labels), loc="outside right center", ncols=columns, handlelength=1)
    # Set afterwards, since matplotlib drops a label that starts with an underscore.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)


def check_genes(genes: Iterable[str], known: pd.Index) -> None:
    if unknown := [gene for gene in genes if gene not in known]:
        raise UserError(*(f"The slide has no gene '{gene}' to plot. {suggest(gene, known)}" for gene in unknown))

"""Three real cases with truth, so small that cell2location and stereoscope reach their default epochs on a CPU.

    python benchmarks/small_cases.py ../shared/data/panel OUT

Each folder of OUT gets reference.h5ad, spots.h5ad and truth.tsv, which benchmarks/methods.py takes.
"""

import argparse
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from anndata import AnnData

SOURCES = {
    "cortex": "starmap_visp_zeisel",
    "blood": "pbmc_sorted_from_3k",
    "pancreas": "pancreas_indrop_from_smartseq2",
}
SPOTS, CELLS_PER_TYPE, MARKERS, GENES = 60, 50, 120, 240


def chosen_genes(reference: AnnData, random: np.random.Generator) -> pd.Index:
    """Half are markers and half are drawn at random, from the reference alone."""
    cells = pd.DataFrame(reference.X.toarray(), reference.obs_names, reference.var_names)
    cells = cells.loc[:, (cells > 0).mean() > 0.03]
    means = cells.groupby(reference.obs["celltype"].astype(str)).mean()
    means = means.div(means.sum(axis=1), axis=0)
    standing = (means * np.log((means + 1e-9) / means.mean())).rank(axis=1, ascending=False, method="first").min()
    markers = standing.sort_values(kind="stable").index[:MARKERS]
    return markers.union(pd.Index(random.choice(cells.columns.difference(markers), GENES - MARKERS, replace=False)))


def cut(source: Path) -> tuple[AnnData, AnnData, pd.DataFrame]:
    random = np.random.default_rng(0)
    reference, slide = (anndata.read_h5ad(source / name) for name in ("reference.h5ad", "spots.h5ad"))
    truth = pd.read_csv(source / "truth.tsv", sep="\t", index_col=0).rename(index=str)
    cells = reference.obs.sample(frac=1, random_state=random).groupby("celltype", observed=True).head(CELLS_PER_TYPE)
    reference = reference[reference.obs_names.isin(cells.index), reference.var_names.isin(slide.var_names)]
    genes = chosen_genes(reference, random)
    # Spots that hold a type which the reference lacks have no right answer.
    known = truth.index[truth.get("other", pd.Series(0, truth.index)) == 0]
    spots = known[np.sort(random.choice(len(known), min(SPOTS, len(known)), replace=False))]
    return reference[:, genes].copy(), slide[spots, genes].copy(), truth.loc[spots, truth.columns != "other"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("panel", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    for name, source in SOURCES.items():
        reference, slide, truth = cut(arguments.panel / source)
        folder = arguments.out / name
        folder.mkdir(parents=True, exist_ok=True)
        reference.write_h5ad(folder / "reference.h5ad")
        slide.write_h5ad(folder / "spots.h5ad")
        truth.to_csv(folder / "truth.tsv", sep="\t")
        print(f"{name}: {reference.n_obs} cells, {slide.n_obs} spots of {slide.X.sum() / slide.n_obs:.0f} counts")


if __name__ == "__main__":
    main()

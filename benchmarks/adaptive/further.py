"""Six pairs of a reference and a slide that had no part in any choice, though most of their studies had."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from cases import read
from scipy import sparse

Case = tuple[str, AnnData, AnnData, pd.DataFrame]

BRAIN = {
    "Excitatory": r"Excitatory\.|S1_|eL",
    "Inhibitory": "Interneuron|PVALB|VIP|SST|Reln",
    "Astrocyte": "Astro",
    "Oligodendrocyte": "Oligo",
    "Endothelial": "Endo",
    "Microglia": "Micro|Pvm",
}
BLOOD = {"B": r"B$|CD19", "Monocyte": r".*Mono", "NK": r".*NK", "CD8 T": "CD8", "CD4 T": r".*CD4[ +]"}


def merged(cells: AnnData, patterns: dict[str, str]) -> AnnData:
    labels = cells.obs["celltype"].astype(str)
    cells.obs["celltype"] = np.select([labels.str.match(each) for each in patterns.values()], list(patterns), "other")
    return cells[cells.obs["celltype"] != "other"].copy()


def summed(cells: AnnData, members: np.ndarray, spots: np.ndarray) -> tuple[AnnData, pd.DataFrame]:
    holds = sparse.csr_matrix((np.ones(len(spots), int), (spots, members)), shape=(spots.max() + 1, cells.n_obs))
    slide, types = AnnData(holds @ cells.X, var=cells.var[[]]), pd.get_dummies(cells.obs["celltype"].astype(str))
    held = pd.DataFrame(holds @ types.to_numpy(float), slide.obs_names, types.columns)
    return slide, held.div(held.sum(axis=1), axis=0)


def binned(cells: AnnData, side: float) -> tuple[AnnData, pd.DataFrame]:
    squares = np.column_stack([cells.obsm["spatial"] // side, cells.obs.get("fov", np.zeros(cells.n_obs))])
    return summed(cells, np.arange(cells.n_obs), np.unique(squares.astype(int), axis=0, return_inverse=True)[1])


def pooled(cells: AnnData) -> tuple[AnnData, pd.DataFrame]:
    """300 spots of 2 to 10 cells, in six regions."""
    rng, codes = np.random.default_rng(0), pd.factorize(cells.obs["celltype"], sort=True)[0]
    sizes = np.bincount(codes)
    regions = rng.dirichlet(4 * np.sqrt(sizes) / np.sqrt(sizes).sum(), 6) / sizes
    members = [rng.choice(len(codes), rng.integers(2, 11), p=regions[spot % 6][codes]) for spot in range(300)]
    return summed(cells, np.concatenate(members), np.repeat(np.arange(300), list(map(len, members))))


def further_cases(data: Path) -> Iterator[Case]:
    def cells(name: str) -> AnnData:
        return read(data / name)

    bulb = cells("cells/seqfish_ob")
    first = bulb.obs["fov"].astype(int) % 2 == 1
    yield "seqfish_bulb_other_fields", bulb[first].copy(), *binned(bulb[~first].copy(), 300)
    yield (
        "merfish_posterior_from_anterior",
        cells("cells/merfish_anterior"),
        *binned(cells("cells/merfish_posterior"), 60),
    )
    seqfish = merged(cells("cells/seqfish_cortex"), BRAIN)
    yield "starmap_from_seqfish", seqfish, *binned(merged(cells("cells/starmap_visp"), BRAIN), 700)
    yield "zeisel_from_seqfish", seqfish, *pooled(merged(cells("references/cortex"), BRAIN))
    yield "smartseq2_from_indrop", cells("references/pancreas_indrop"), *pooled(cells("references/pancreas_smartseq2"))
    sorted_cells = merged(cells("originals/pbmc_distinct/reference"), BLOOD)
    yield "pbmc3k_from_sorted", sorted_cells, *pooled(merged(cells("references/pbmc3k"), BLOOD))

"""What an imputation method receives, and what becomes of its answer.

A method gets a reference of integer counts with obs['celltype'], and slides that hold only the measured genes, in the
reference's names and order, and no empty cell. uns['target_genes'] names the genes to predict, all of which the
reference has. It returns a table of cells by target genes. The truth is log(1 + counts per 10,000), so where a method
transfers the reference's values it should transfer those; the scores ignore each gene's scale. It may leave out cells
and genes that it cannot estimate.
"""

from pathlib import Path

import pandas as pd
from anndata import AnnData

from spotcube.io import slots
from spotcube.io.answers import read_numbers
from spotcube.io.datasets import target_genes, without_truth
from spotcube.io.results import read_proportions, write_proportions
from spotcube.methods.answers import on_grid

read_result = read_proportions
write_result = write_proportions


def method_input(slide: AnnData) -> AnnData:
    return without_truth(slide, slots.TARGET_GENES)


def checked_result(expression: pd.DataFrame, slide: AnnData, reference: AnnData) -> pd.DataFrame:
    return on_grid(expression, slide.obs_names, target_genes(slide))


def read_answer(path: Path, slide: AnnData, reference: AnnData) -> pd.DataFrame:
    return read_numbers(path)

"""What the deconvolution methods that call their authors' packages have in common."""

from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from spotcube.errors import UserError, suggest
from spotcube.io import slots
from spotcube.io.datasets import cell_types, depth
from spotcube.methods.base import Context
from spotcube.methods.packaged import as_floats, contained, originals, plain_aliases


class PackagedModel:
    """Shows a package plain names in place of the user's labels, ids and genes, and keeps its files in scratch.

    A subclass implements `train` and `estimate`, which see only those plain names.
    """

    def __init__(self, reference: AnnData, genes: pd.Index, context: Context) -> None:
        self.context = context
        self.gene_aliases = plain_aliases(reference.var_names, "g")
        self.type_aliases = plain_aliases(pd.Index(cell_types(reference)), "t")
        self.shared_genes = pd.Index(self.gene_aliases[genes].to_numpy())
        cells = as_floats(reference, plain_aliases(reference.obs_names, "c"), self.gene_aliases)
        for column in reference.obs:
            values = reference.obs[column].astype(str)
            aliases = self.type_aliases if column == slots.CELL_TYPE else plain_aliases(pd.Index(values.unique()), "b")
            cells.obs[column] = pd.Categorical(aliases[values].to_numpy())
        with contained(context):
            self.train(cells)

    def train(self, cells: AnnData) -> None:
        """Learn from `cells`, which is the subclass's own copy of the reference."""
        raise NotImplementedError

    def estimate(self, spots: AnnData, seed: int) -> pd.DataFrame:
        """Weights of spots by types. `spots` is the subclass's own copy of the slide."""
        raise NotImplementedError

    def predict(self, slide: AnnData, seed: int) -> pd.DataFrame:
        spot_aliases = plain_aliases(slide.obs_names, "s")
        gene_aliases = self.gene_aliases.reindex(slide.var_names).fillna(plain_aliases(slide.var_names, "x"))
        spots = as_floats(slide, spot_aliases, gene_aliases)
        if slots.SPATIAL in slide.obsm:
            spots.obsm[slots.SPATIAL] = np.array(slide.obsm[slots.SPATIAL], float)
        with contained(self.context):
            weights = self.estimate(spots, seed)
        return pd.DataFrame(
            weights.to_numpy(float),
            index=originals(weights.index, spot_aliases),
            columns=originals(weights.columns, self.type_aliases),
        )

    def listed_genes(self, path: str) -> pd.Index:
        """The reference's genes among those in a user's file, which has one to a line."""
        try:
            names = [line.strip() for line in Path(path).read_text(encoding="utf-8-sig").splitlines()]
        except (OSError, UnicodeDecodeError) as error:
            raise UserError(f"{path}: cannot read this gene list ({error}). Give a text file's full path.") from None
        listed = self.gene_aliases[self.gene_aliases.index.isin(names)]
        if listed.empty:
            raise UserError(f"{path}: none of its genes is in the reference. Give one gene name on each line.")
        return pd.Index(listed.to_numpy())


def check_column(cells: AnnData, column: str, setting: str) -> None:
    if column not in cells.obs:
        raise UserError(
            f"{setting}: methods are given no reference column '{column}'. {suggest(column, cells.obs.columns)} "
            f"The column that sampleID names is called '{slots.SAMPLE}' here; name any other in covariates."
        )


def on_genes(data: AnnData, genes: pd.Index) -> AnnData:
    """A copy with those of `genes` that `data` has, less the cells or spots that have no count in them."""
    kept = data[:, genes[genes.isin(data.var_names)]].copy()
    has_counts = depth(kept) > 0
    if not has_counts.any():
        raise UserError(
            f"There are no counts in the {len(genes)} genes that the method selected. "
            "Let it select more genes, or use a reference that shares more genes with the slide."
        )
    return kept if has_counts.all() else kept[has_counts].copy()


def ranked_markers(cells: AnnData, per_type: int, total: float, test: str) -> pd.Index:
    """The union of each type's top genes by scanpy's `test`, on the logarithm of counts scaled to `total`."""
    import scanpy

    logged = cells.copy()
    scanpy.pp.normalize_total(logged, target_sum=total)
    scanpy.pp.log1p(logged)
    scanpy.tl.rank_genes_groups(logged, slots.CELL_TYPE, method=test, n_genes=per_type)
    return pd.Index(np.unique(pd.DataFrame(logged.uns["rank_genes_groups"]["names"]).to_numpy()))

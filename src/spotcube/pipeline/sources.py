"""The user's files, and how to read them. The plan reads them to check them, and a job reads them again to keep."""

from pathlib import Path
from typing import Any

from anndata import AnnData
from pydantic import BaseModel

from spotcube.errors import Problems, UserError, concerning, listing
from spotcube.io import slots
from spotcube.io.coordinates import placed
from spotcube.io.datasets import cell_types
from spotcube.io.genes import match_genes, read_gene_map
from spotcube.io.inputs import dataset_name, read_counts, read_reference, read_slide
from spotcube.io.labels import align_truth, match_labels
from spotcube.io.notes import add_note
from spotcube.pipeline.params import Params
from spotcube.simulate.split import distinct_turns, drop_small_types, pair_cells, split_cells, thin_cells
from spotcube.simulate.tissue.planes import find_field_key


class Source(BaseModel):
    path: Path
    metadata: Path | None = None
    metadata_slides: list[str] = []
    counts_layer: str | None = None
    round_counts: bool = False
    keep_outside_tissue: bool = False

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.path, self.metadata) if path]


def slide_reading(params: Params) -> dict[str, Any]:
    """The fields of a Source that are the same for every one of `sp_input`."""
    return {
        "metadata": params.sp_metadata,
        "metadata_slides": [dataset_name(path) for path in params.sp_input] if params.sp_metadata else [],
        "counts_layer": params.sp_counts_layer,
        "round_counts": params.round_counts,
        "keep_outside_tissue": params.keep_outside_tissue,
    }


class CellsSource(Source):
    annot: str = slots.CELL_TYPE
    sample_key: str | None = None
    region_key: str | None = None
    covariates: list[str] = []
    spelling: list[str] = []
    """Labels that are spelt as in another file."""

    def read(self) -> AnnData:
        cells = read_reference(**self.model_dump(exclude={"spelling"}))
        return _with_labels_as(cells, self.spelling) if self.spelling else cells

    def read_large_types(self) -> AnnData:
        cells = self.read()
        with concerning(self.path):
            cells, notes = drop_small_types(cells)
        for note in notes:
            add_note(cells, note)
        return cells


class SlideSource(Source):
    def read(self, types: list[str]) -> AnnData:
        """With its truth, if it has one, in the spelling of `types`."""
        slide = read_slide(**self.model_dump())
        with concerning(self.path):
            align_truth(slide, types)
        return slide


class SectionSource(Source):
    """Labelled single cells with coordinates."""

    annot: str
    region_key: str | None = None
    field_key: str | None = None

    def read(self, cells: AnnData) -> AnnData:
        """In the spelling of `cells`, and with only their types."""
        section = placed(read_counts(**self.model_dump(exclude={"field_key"})))
        with concerning(self.path):
            find_field_key(section, self.field_key)
            section = _respelled(section, cells)
            known = section.obs[slots.CELL_TYPE].isin(cell_types(cells)).to_numpy()
            if not known.any():
                raise UserError("none of its cell types is among those to simulate from. Check its label column.")
        if not known.all():
            labels = listing(section.obs[slots.CELL_TYPE][~known].astype(object).fillna("no label").unique())
            section = section[known].copy()
            add_note(section, f"Left out {(~known).sum():,} cells of types that cannot be simulated: {labels}.")
        return section


class HalvesSource(BaseModel):
    """The cells that methods learn from, and the cells that slides are made of."""

    reference: CellsSource
    generation: CellsSource | None = None
    gene_map: Path | None = None
    seed: int
    turn: int = 0
    """Which halving of one file."""
    share: float = 0.5
    most_reference_cells: int | None = None

    @property
    def files(self) -> list[Path]:
        second = self.generation.files if self.generation else []
        return [*self.reference.files, *second, *filter(None, [self.gene_map])]

    def read(self) -> tuple[AnnData, AnnData]:
        return self._halve(self._read_files())

    def read_with_turns(self, most: int) -> tuple[AnnData, AnnData, list[int]]:
        """The halves, and up to `most` turns that each give other halves."""
        read = self._read_files()
        halves = self._halve(read)
        return *halves, [0] if self.generation else distinct_turns(read[0], self.seed, most, self.share)

    def _read_files(self) -> list[AnnData]:
        problems = Problems()
        read = []
        for source in filter(None, [self.reference, self.generation]):
            with problems.gather():
                read.append(source.read())
        problems.raise_any()
        return read

    def _halve(self, read: list[AnnData]) -> tuple[AnnData, AnnData]:
        gene_map = read_gene_map(self.gene_map) if self.gene_map else None
        with concerning((self.generation or self.reference).path):
            if self.generation:
                halves = pair_cells(read[0], _respelled(read[1], read[0], gene_map))
            else:
                halves = split_cells(read[0], self.seed, self.turn, self.share)
        for note in halves.notes:
            add_note(halves.reference, note)
        if self.most_reference_cells:
            return thin_cells(halves.reference, self.most_reference_cells, self.seed), halves.generation
        return halves.reference, halves.generation


def _respelled(cells: AnnData, model: AnnData, gene_map: dict[str, str] | None = None) -> AnnData:
    """`cells`, with its genes and labels spelt as `model` spells them."""
    return _with_labels_as(match_genes(model, cells, gene_map), cell_types(model))


def _with_labels_as(cells: AnnData, types: list[str]) -> AnnData:
    labels = cells.obs[slots.CELL_TYPE].astype(object)
    cells.obs[slots.CELL_TYPE] = labels.map(match_labels(labels.dropna().unique(), types)).astype("category")
    return cells

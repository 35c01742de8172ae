"""Fit the VAE to the generation half, and to nothing else."""

from spotcube.io.datasets import read_dataset
from spotcube.pipeline.jobs import PUBLISHED, Place, Stage
from spotcube.simulate.vae.files import save_model
from spotcube.simulate.vae.options import VaeOptions

MODEL = "model.spotcube"


class Train(Stage):
    phase = "train"
    cells: str
    options: VaeOptions
    seed: int
    gpu: bool

    def run(self, place: Place) -> None:
        from spotcube.simulate.vae.training import train_model

        model = train_model(read_dataset(place.inputs / self.cells), self.options, self.seed, self.gpu)
        save_model(model, place.output / PUBLISHED / MODEL)

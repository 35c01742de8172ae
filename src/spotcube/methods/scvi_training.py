"""Training for the two methods that are built on scvi-tools."""

import logging
import signal
import sys
import warnings
from typing import Any

from spotcube.methods.base import Context
from spotcube.methods.packaged import torch_device


def start(context: Context, seed: int) -> str:
    """Seed every stream that a model draws from, and return the name of the accelerator."""
    import scvi

    logging.getLogger("lightning.pytorch.utilities.rank_zero").setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", module="lightning")  # advice on a trainer that we do not set up
    scvi.settings.logging_dir = context.scratch
    scvi.settings.seed = seed
    return "gpu" if torch_device(context) == "cuda" else "cpu"


def train_model(model: Any, accelerator: str, **arguments: Any) -> None:
    from lightning.pytorch.plugins.environments import LightningEnvironment
    from lightning.pytorch.utilities.exceptions import SIGTERMException

    try:
        model.train(
            accelerator=accelerator,
            enable_progress_bar=sys.stderr.isatty(),
            # Or else Lightning takes a SLURM job for one part of a distributed training.
            plugins=[LightningEnvironment()],
            **arguments,
        )
    except SIGTERMException:
        # Lightning would exit with 0, and a cancelled job would pass for a finished one.
        raise SystemExit(128 + signal.SIGTERM) from None

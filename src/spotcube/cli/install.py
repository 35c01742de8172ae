"""spotcube install"""

import argparse

from spotcube.environments.manager import check_name, environment_names, install
from spotcube.errors import Mistakes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", metavar="NAME[,NAME]", help=f"all, or some of: {', '.join(environment_names())}")
    parser.add_argument("--gpu", action="store_true", help="install the CUDA build of torch, where torch is needed")
    parser.epilog = "Needs micromamba, mamba or conda. Installs into $SPOTCUBE_ENVS, or ~/.local/share/spotcube/envs."


def run(arguments: argparse.Namespace) -> None:
    names = [name.strip().lower() for name in arguments.names.split(",")]
    if "all" in names:
        # The core is what is running now.
        names = [name for name in names if name != "all"] + [name for name in environment_names() if name != "core"]
    mistakes = Mistakes()
    for name in names:
        with mistakes.gather():
            check_name(name)
    mistakes.raise_any()
    for name in dict.fromkeys(names):
        with mistakes.gather():
            install(name, arguments.gpu)
    mistakes.raise_any()

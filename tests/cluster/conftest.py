import os
import sys
import tempfile
from pathlib import Path

import pytest

from tests.cluster import daemons
from tests.cluster.runs import Run
from tests.support import require


@pytest.fixture(scope="session")
def site():
    require(os.geteuid() == 0 and (daemons.TOOLS / "base.done").exists(), "root, and what tests/cluster/setup installs")
    with daemons.new_site() as site:
        yield site


@pytest.fixture(scope="session")
def core_image(site):
    with daemons.docker_engine(site):
        yield daemons.make_images(site, "build", "core")[0]


@pytest.fixture(scope="session")
def core_sif(site, core_image):
    sif = Path(daemons.make_images(site, "convert", "core")[0])
    (site.folder / "sif").mkdir()
    image = site.folder / "sif" / sif.name
    if daemons.user_can_mount_images():
        daemons.share(sif, image)
    else:
        daemons.unpack_image(site, sif, image)
    return image


@pytest.fixture(scope="session")
def slurm(site):
    with daemons.slurm_cluster(site):
        yield


@pytest.fixture(scope="session")
def user_run(site):
    """Makes a run by an ordinary user who has no home, in a new launch folder."""

    def make(*options, **fields):
        folder = Path(tempfile.mkdtemp(prefix="run-", dir=site.projects))
        return Run(site.pipeline, folder, site.variables, as_user=True, options=list(options), **fields)

    return make


@pytest.fixture
def host_run(tmp_path):
    """Makes a run with no container, from a copy of the pipeline that cannot change under it."""
    require((daemons.NEXTFLOW / "nextflow").exists(), "Nextflow 25.04.4, which `make test` installs")
    daemons.copy_pipeline(tmp_path / "pipeline")
    variables = os.environ | {"PATH": f"{daemons.NEXTFLOW}:{os.environ['PATH']}", "SPOTCUBE_PYTHON": sys.executable}

    def make(name="launch", **fields):
        (tmp_path / name).mkdir()
        return Run(tmp_path / "pipeline", tmp_path / name, variables, **fields)

    return make

"""Whatever a job reads is part of its id, so that a resumed run never reuses a stale result."""

import importlib.metadata
import json
import os
import subprocess
import sys

import pytest
import scipy.io
from PIL import Image

from spotcube.cli._inputs import check_output
from spotcube.errors import UserError
from spotcube.pipeline.plan import make_plan
from tests.support import ALWAYS_A, ROOT, own_method, toy_pair


def ids(params, phase):
    return {job.id for job in make_plan(params).jobs if job.phase == phase}


@pytest.mark.parametrize("named", ["matrix.mtx", ""])
def test_a_corrected_companion_file_changes_the_jobs(given, tmp_path, named):
    slide, folder = toy_pair()[1], tmp_path / "tenx"
    folder.mkdir()
    scipy.io.mmwrite(folder / "matrix.mtx", slide.X.T)
    (folder / "barcodes.tsv").write_text("\n".join(slide.obs_names) + "\n")
    params, found = given | {"sp_input": folder / named, "methods": "nnls"}, []
    for genes in (slide.var_names[::-1], slide.var_names, slide.var_names):
        (folder / "features.tsv").write_text("".join(f"{gene}\t{gene}\tGene Expression\n" for gene in genes))
        found.append(ids(params, "method"))
    assert found[0] != found[1] == found[2]


def test_the_tissue_image_is_an_input_like_any_other(given, tmp_path):
    slide, folder = toy_pair()[1], tmp_path / "outs"
    (spatial := folder / "spatial").mkdir(parents=True)
    scipy.io.mmwrite(folder / "matrix.mtx", slide.X.T)
    (folder / "barcodes.tsv").write_text("\n".join(slide.obs_names) + "\n")
    (folder / "features.tsv").write_text("".join(f"{gene}\t{gene}\tGene Expression\n" for gene in slide.var_names))
    rows = [f"{spot},1,0,{place},0,{place}\n" for place, spot in enumerate(slide.obs_names)]
    (spatial / "tissue_positions_list.csv").write_text("".join(rows))
    image, found = spatial / "tissue_hires_image.png", []
    for colour in ("red", "blue"):
        Image.new("RGB", (4, 4), colour).save(image)
        jobs = make_plan(given | {"sp_input": folder, "methods": "nnls"}).jobs
        found += [job.id for job in jobs if image in job.files]
    assert len(set(found)) == 2
    with pytest.raises(UserError, match="also an input"):
        check_output(image, folder)


@pytest.mark.parametrize(
    ("word", "setting"),
    [
        ("{elsewhere}/model.txt", "x"),
        ("--model={elsewhere}/model.txt", "x"),
        ("x", "{elsewhere}/model.txt"),
        ("x", "{elsewhere}"),
        ("x", "my models/model.txt"),
    ],
)
def test_a_file_that_an_own_method_names_changes_its_job(given, tmp_path, word, setting):
    (elsewhere := tmp_path / "my models").mkdir()
    command = ["bash", "mine.sh", "{reference}", "{slide}", "{output}", word.format(elsewhere=elsewhere), "{model}"]
    method = own_method(tmp_path, "mine", ALWAYS_A, command=command, settings={"model": "none"})
    settings = {"mine": {"model": setting.format(elsewhere=elsewhere)}}
    params, found = given | {"methods": "mine", "method_files": method, "deconv_args": settings}, []
    for content in ("first", "the second"):
        (elsewhere / "model.txt").write_text(content)
        found.append(ids(params, "command"))
    assert found[0] != found[1] == ids(params, "command")


@pytest.mark.slow
def test_an_upgraded_package_changes_the_jobs_that_use_it(given, tmp_path):
    def ids_with(*upgraded):
        for name in upgraded:
            (record := tmp_path / f"site/{name}-999.dist-info").mkdir(parents=True)
            required = "".join(f"Requires-Dist: {line}\n" for line in importlib.metadata.requires(name) or [])
            (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 999\n{required}")
        program = (
            "import json, sys; from spotcube.pipeline.plan import make_plan; "
            "print([job.id for job in make_plan(json.load(sys.stdin)).jobs if job.phase == 'method'])"
        )
        path = os.pathsep.join([str(tmp_path / "site"), str(ROOT / "src")])
        params = json.dumps(given | {"methods": "nnls"}, default=str)
        command = [sys.executable, "-c", program]
        return subprocess.check_output(command, input=params, text=True, env=os.environ | {"PYTHONPATH": path})

    assert ids_with() == ids_with("xlsxwriter") != ids_with("rdata")

"""A new task or mode needs its own files, and a place in one list."""

import os
import shutil
import textwrap

import pytest

from tests.support import ROOT, read_table, spotcube

TASK = {
    "methods/depth/__init__.py": "",
    "methods/depth/_contract.py": """
        from spotcube.io.datasets import without_truth as method_input
        from spotcube.io.results import read_proportions as read_result, write_proportions as write_result

        def checked_result(answer, slide, reference):
            return answer.reindex(slide.obs_names)
    """,
    "methods/depth/scaled.py": """
        import pandas as pd
        from spotcube.io.datasets import depth
        from spotcube.methods.base import Method, SlideBySlide
        from spotcube.options import Options

        class Settings(Options):
            factor: float = 2

        class Model(SlideBySlide):
            def predict(self, slide, seed):
                return pd.DataFrame({"depth": depth(slide) * self.settings.factor}, slide.obs_names)

        METHOD = Method(name="scaled", task="depth", implementation="port", citation="", fit=Model, settings=Settings)
    """,
    "tasks/depth/__init__.py": "",
    "tasks/depth/scorer.py": """
        from spotcube.scoring.metric import Metric, Scorecard

        SCORECARD = Scorecard((Metric("error", "Relative error", False),), ("error",), "error", ("error",))

        def has_truth(slide):
            return "whole_depth" in slide.obs

        def score_slide(slide, estimate, new_labels):
            return {"error": float((estimate["depth"] / slide.obs["whole_depth"] - 1).abs().mean())}
    """,
    "tasks/depth/task.py": """
        from spotcube.figures.blocks import Text
        from spotcube.io.datasets import depth
        from spotcube.methods.depth import _contract
        from spotcube.methods.registry import MethodSet
        from spotcube.options import Options
        from spotcube.tasks.base import Task
        from spotcube.tasks.depth import scorer

        class Params(Options):
            one_gene_in: int = 2

        def make_problem(specimen, params, version):
            problem = specimen.slide[:, :: params.one_gene_in].copy()
            problem.obs["whole_depth"] = depth(specimen.slide)
            return problem

        TASK = Task(
            methods=MethodSet("depth", _contract, defaults=("scaled",)),
            params=Params,
            make_problem=make_problem,
            scorer=scorer,
            draw_slide=lambda slide, estimates: [Text(f"Depths from {slide.n_vars} genes")],
            results_folder="depths",
            uses_reference=False,
        )
    """,
}

MODE = {
    "pipeline/modes/shallow.py": """
        from spotcube.io.datasets import read_dataset, write_dataset
        from spotcube.pipeline.given import add_given_slides
        from spotcube.pipeline.jobs import Stage
        from spotcube.pipeline.modes.base import Mode
        from spotcube.pipeline.params.common import GivenParams

        class Params(GivenParams):
            divisor: int = 2

        class Thin(Stage):
            phase = "simulate"
            slide: str
            divisor: int

            def run(self, place):
                slide = read_dataset(place.inputs / self.slide)
                slide.X.data = 1 + slide.X.data // self.divisor
                write_dataset(slide, place.output / "slide.h5ad")

        def plan(params, draft):
            (slide,) = add_given_slides(params, draft)
            job = draft.jobs.add(Thin(slide=slide.file, divisor=params.divisor), "thin")
            facts = {"name": "thin", "scenario": "thin", "file": f"{job}/slide.h5ad", "whole_file": None}
            return [slide, slide.model_copy(update=facts | {"factors": {"divisor": params.divisor}})]

        MODE = Mode(name="shallow", params=Params, plan=plan, needs=("sc_input", "sp_input"))
    """
}


def run_extended(folder, files, the_list, line, *words):
    package = shutil.copytree(ROOT / "src/spotcube", folder / "src/spotcube")
    for name, text in files.items():
        (package / name).parent.mkdir(exist_ok=True)
        (package / name).write_text(textwrap.dedent(text))
    before, _, listed = (package / the_list).read_text().partition("_LISTED = ")
    (package / the_list).write_text(f"{before}{line} as new\n_LISTED = {listed.replace(']', ', new]', 1)}")
    done = spotcube("run", *words, cwd=folder, env=os.environ | {"PYTHONPATH": str(folder / "src")})
    assert done.returncode == 0, done.stderr
    return folder / "results"


@pytest.mark.slow
def test_a_new_task_is_planned_ranked_and_reported(given, tmp_path):
    words = ["--task", "depth", "--sp_input", given["sp_input"], "--one_gene_in", 3, "--grids.scaled.factor", "3,9"]
    results = run_extended(tmp_path, TASK, "tasks/registry.py", "from spotcube.tasks.depth import task", *words)
    assert list(read_table(results / "ranking.tsv")["method"]) == ["scaled+factor=3", "scaled", "scaled+factor=9"]
    assert (results / "depths/slide/scaled.tsv").exists()
    assert "Depths from 40 genes" in (results / "report.html").read_text()


@pytest.mark.slow
def test_a_new_mode_is_planned_ranked_and_reported(given, tmp_path):
    words = ["--mode", "shallow", "--divisor", 400, "--methods", "nnls"]
    words += ["--sc_input", given["sc_input"], "--sp_input", given["sp_input"]]
    line = "from spotcube.pipeline.modes import shallow"
    results = run_extended(tmp_path, MODE, "pipeline/modes/registry.py", line, *words)
    errors = read_table(results / "metrics.tsv").set_index("dataset")["jsd"]
    assert errors["thin"] > errors["slide"]
    assert '"divisor": 400' in (results / "pipeline_info/run.json").read_text()

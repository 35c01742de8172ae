"""What users have stored must keep opening. The fixture is never regenerated; a new format gets another."""

import json
import shutil

import pytest

from spotcube.errors import UserError
from spotcube.io.inputs import read_slide
from spotcube.io.results import read_proportions
from spotcube.report.page import write_report
from spotcube.scoring.deconvolution import score_slide
from tests.support import ROOT, read_table

STORED = ROOT / "tests/fixtures/results_v1"


def test_a_dataset_of_format_1_gives_its_stored_scores():
    for row in read_table(STORED / "metrics.tsv").to_dict("records"):
        slide = read_slide(STORED / f"datasets/{row['dataset']}.h5ad")
        scores = score_slide(slide, read_proportions(STORED / f"proportions/{row['dataset']}/{row['method']}.tsv"), {})
        assert scores == pytest.approx({name: row[name] for name in scores})


def test_results_of_format_1_give_a_report_and_a_newer_format_is_refused(tmp_path):
    results = shutil.copytree(STORED, tmp_path / "results")
    assert "nnls ranks first of 2" in write_report(results).read_text()
    run = results / "pipeline_info/run.json"
    run.write_text(json.dumps(json.loads(run.read_text()) | {"format_version": 99}))
    with pytest.raises(UserError, match="newer spotcube"):
        write_report(results)

"""The methods for interactions that call a package, each in its own environment."""

import json
import subprocess

import numpy as np
import pytest

from spotcube.environments import manager
from tests.methods.interactions import halves, section
from tests.support import require, save

pytestmark = pytest.mark.all_methods

CALLS = """
from spotcube.io.datasets import read_dataset
from spotcube.methods.base import Context
from spotcube.methods.interactions._contract import checked_result
from spotcube.methods.registry import load_method

slide, method = read_dataset(Path("slide.h5ad")), load_method("interactions", given["name"])
model = method.fit(None, slide.var_names, method.settings.parse(given["settings"]), Context(0, Path.cwd()))
answer = checked_result(model.predict(slide, 2**40), slide, None).to_numpy().tolist()
"""

BESIDE_COMMOT = """
from scipy import sparse
from spotcube.methods.interactions.commot import flow_between_types, import_commot

summarize = import_commot().tools._spatial_communication.summarize_cluster
plan, codes = sparse.random(60, 60, 0.05, "csr", random_state=0), np.arange(60) % 7 % 3
np.random.seed(0)
theirs = summarize(plan, codes, [0, 1, 2], 30)
np.random.seed(0)
ours = flow_between_types(plan, np.array([codes, *(np.random.permutation(codes) for _ in range(30))]))
answer = np.array([ours, theirs]).tolist()
"""

FORESTS = """
from spotcube.methods.interactions._forests import steiner_forests

ends, costs = np.array([[0, 1], [1, 2], [2, 3]]), np.array([0.1, 1.1, 0.2])
forests = steiner_forests(ends, costs, np.array([0.35, 0.35, 0.15, 0.15]), 0.5, 4)
answer = [sorted(forests[beta].tolist()) for beta in (1, 4)]
"""


def answer_in(environment, code, folder, **given):
    require(manager.is_available(environment), f"`spotcube install {environment}`")
    start = "import json, sys\nimport numpy as np\nfrom pathlib import Path\ngiven = json.loads(sys.argv[1])"
    script = f"{start}\n{code}\nPath('answer.json').write_text(json.dumps(answer))"
    subprocess.run([*manager.python_command(environment), "-c", script, json.dumps(given)], cwd=folder, check=True)
    return json.loads((folder / "answer.json").read_text())


def calls(name, slide, folder, **settings):
    save(slide, folder / "slide.h5ad")
    return answer_in(name, CALLS, folder, name=name, settings=settings)


def test_cellphonedb_gives_the_mean_of_the_two_genes_from_sender_to_receiver(tmp_path):
    # A count of 10 in 100 is 1,000 in 10,000; one cell in eight has the border's genes.
    assert calls("cellphonedb", halves(), tmp_path, iterations=100) == [
        ["A+", "NA", "type ligand", "type receptor", pytest.approx(np.log(1001), abs=5e-4)],
        ["A+", "NA", "border ligand", "border receptor", pytest.approx(np.log(1001) / 8, abs=5e-4)],
    ]


def test_our_shuffles_give_commots_own_means_and_p_values(tmp_path):
    ours, theirs = answer_in("commot", BESIDE_COMMOT, tmp_path)
    np.testing.assert_allclose(ours, theirs)


def test_commot_sends_nothing_beyond_its_range(tmp_path):
    slide = halves()
    slide.obsm["spatial"][slide.obs["celltype"] == "NA", 0] += 5
    assert calls("commot", slide, tmp_path, cot_nitermax=20) == []


def test_nichenet_scores_a_ligand_by_its_targets_in_the_receiver(tmp_path):
    in_b = np.arange(60) >= 30
    counts = {"right": 5 * ~in_b, "wrong": 5 * ~in_b, "R": 5 * in_b, "raised": 1 + 9 * in_b}
    counts |= {f"flat{number}": np.full(60, 5) for number in range(3)}
    slide = section(counts, np.where(in_b, "B", "A"), [("right", "R"), ("wrong", "R")])
    (tmp_path / "matrix.csv").write_text("gene,right,wrong\nraised,0.9,0\nflat0,0.1,0.9\nflat1,0,0.5\nflat2,0,0.3\n")
    # A perfect area under the curve, less the quarter of the genes that are raised.
    found = calls("nichenet", slide, tmp_path, ligand_target_matrix="matrix.csv", ligands_top_n=1)
    assert found == [["A", "B", "right", "R", pytest.approx(0.75)]]
    assert calls("nichenet", slide, tmp_path, ligand_target_matrix="matrix.csv", lfc_cutoff=20) == []


def test_a_forest_grows_where_prizes_outweigh_costs(tmp_path):
    assert answer_in("cytotalk", FORESTS, tmp_path) == [[0], [0, 2]]

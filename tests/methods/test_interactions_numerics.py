"""Our own methods for interactions, against answers worked out by hand or by brute force."""

from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, special, stats
from sklearn.metrics import mutual_info_score

from spotcube.errors import UserError
from spotcube.methods.base import Context
from spotcube.methods.interactions import _information, giotto
from spotcube.methods.interactions._calls import Candidates
from spotcube.methods.interactions._contract import checked_result
from spotcube.methods.interactions._enrichment import Ranking, enrichment_scores
from spotcube.methods.interactions._forests import steadiest
from spotcube.methods.interactions._pathways import Pathways
from spotcube.methods.interactions._priors import spelling
from spotcube.methods.interactions.cytotalk import preferences
from spotcube.methods.registry import load_method
from tests.methods.interactions import halves, section


def calls(name, slide, seed=0, **settings):
    method = load_method("interactions", name)
    model = method.fit(None, slide.var_names, method.settings.parse(settings), Context(0, Path()))
    return checked_result(model.predict(slide, seed), slide, None)


def keys(found):
    return found.drop(columns="score").to_numpy().tolist()


def written(path, *lines):
    path.write_text("\n".join(lines) + "\n")
    return path


def test_giotto_calls_a_pair_at_the_border_but_not_one_that_fills_both_types():
    slide = halves()
    found, candidates = calls("giotto", slide), Candidates.of(slide)
    assert keys(found) == [["A+", "NA", "border ligand", "border receptor"]]
    tests = giotto.contact_tests(slide, candidates, giotto.Settings(), 0)
    # A count of 10 in 100 is 600 in 6,000; one column of cells in eight has it.
    raised = 2 * np.log2(601)
    assert tests["LR_expr"][0, 1] == pytest.approx([raised, raised])
    assert tests["log2fc"][0, 1] == pytest.approx([np.log2((raised + 0.1) / (raised / 8 + 0.1)), 0], abs=0.05)
    assert list(tests["p_adj"][0, 1]) == [0, 1]


def test_giotto_drops_long_edges_and_refuses_a_line():
    grid = halves().obsm["spatial"]
    edges = giotto.delaunay_edges(np.vstack([grid, [100, 100]]))
    assert set(edges.ravel()) == set(range(len(grid)))
    with pytest.raises(UserError, match="one line"):
        giotto.delaunay_edges(np.column_stack([np.arange(9.0), np.zeros(9)]))


def test_cellchat_sees_only_what_a_quarter_of_a_type_expresses():
    found = calls("cellchat", halves())
    assert keys(found) == [["A+", "NA", "type ligand", "type receptor"]]
    # Both trimeans are the largest value, which is scaled to 1.
    assert found["score"][0] == pytest.approx(1 / 1.5)
    assert calls("cellchat", halves(), min_cells=96).empty


def test_cellchat_passes_over_a_gene_that_no_type_has_more_of():
    slide = section({"L": [10] * 20 + [0] * 20, "R": [10] * 40}, ["A"] * 20 + ["B"] * 20, [("L", "R")])
    assert calls("cellchat", slide).empty


def test_spaotsc_matches_the_closed_form_for_two_senders_and_two_receivers():
    points = [[0, 0], [3, 0], [1, 0], [4, 0]]
    slide = section({"L": [5, 5, 0, 0], "R": [0, 0, 5, 5]}, list("ABCD"), [("L", "R")], points)
    found = calls("spaotsc", slide, top_share=1).set_index(["sender", "receiver"])["score"]
    # The plan is symmetric, and its odds ratio is that of the kernel.
    crossed = np.exp(-(4 + 2 - 1 - 1) / 4 / 0.2 / 2)
    assert found.to_dict() == pytest.approx({("A", "C"): 1, ("B", "D"): 1, ("A", "D"): crossed, ("B", "C"): crossed})
    assert len(calls("spaotsc", slide, top_share=1 / 6)) == 2


def test_spatalk_needs_both_contact_and_an_active_pathway(tmp_path):
    header, slide = "src,dest,src_tf,dest_tf", halves()
    links = ["border receptor,type receptor,NO,YES", "type receptor,filler,YES,NO"]
    found = calls("spatalk", slide, pathways=written(tmp_path / "links.csv", header, *links))
    assert keys(found) == [["A+", "NA", "border ligand", "border receptor"]]
    # One factor with one target at one hop, which every walk visits once.
    assert found["score"][0] == pytest.approx(np.sqrt(special.expit(1)))
    silent = written(tmp_path / "silent.csv", header, links[0], "type receptor,type ligand,YES,NO")
    assert calls("spatalk", slide, pathways=silent).empty


def test_a_path_ends_at_its_first_factor_and_walks_share_out():
    # 0 leads to the factor 1 and to 2, which leads to the factor 3. The factor 4 lies behind 1.
    sources, targets = np.transpose([(0, 1), (0, 2), (2, 3), (1, 4), (1, 5), (3, 5), (4, 6)])
    pathways = Pathways(sources, targets, np.isin(targets, [1, 3, 4]), 7)
    assert pathways.activity(0, pathways.reach(0, 3)) == pytest.approx(2 * 0.5 / 1 + 1 * 0.5 / 2)
    assert pathways.activity(0, pathways.reach(0, 1)) == pytest.approx(2 * 0.5 / 1)
    assert np.isnan(pathways.activity(3, pathways.reach(3, 3)))


def test_enrichment_is_the_running_sums_farthest_excursion():
    rng = np.random.default_rng(0)
    weights, sets = abs(np.sort(rng.normal(size=30))), np.array([rng.choice(30, 6, replace=False) for _ in range(20)])
    for places, score in zip(sets, enrichment_scores(weights, sets), strict=True):
        running = np.where(np.isin(range(30), places), weights / weights[places].sum(), -1 / 24).cumsum()
        assert score == pytest.approx(running[abs(running).argmax()])


def test_cellcall_weighs_factors_by_their_distance(tmp_path):
    rng, labels = np.random.default_rng(0), np.repeat(["A", "B"], 40)
    responding = np.arange(80) >= 60
    counts = {f"g{number}": rng.poisson(np.where(labels == "A", *rng.uniform(2, 6, 2))) for number in range(100)}
    counts |= {f"t{number}": 1 + 40 * responding for number in range(7)} | {
        "L": 10 * (labels == "A"),
        "R": 10 + 0 * responding,
    }
    slide = section(counts, labels, [("L", "R")], depth=1000)
    regulons = ["TF_Symbol,Target_Symbol", *(f"t0,t{n}" for n in range(1, 7)), *(f"L,g{n}" for n in range(100))]
    files = {"tf_targets": written(tmp_path / "targets.csv", *regulons), "ligand_receptor_tfs": tmp_path / "axes.tsv"}
    header = "Ligand_Symbol\tReceptor_Symbol\tTF_Symbol\tPathway"

    written(files["ligand_receptor_tfs"], header, "L\tR\tt0\tx_1,y_3")
    alone = calls("cellcall", slide, **files)
    assert keys(alone) == [["A", "B", "L", "R"]]
    # All of the ligand is in A, and half of the receptor in B. An enrichment is a few times the usual.
    assert 1.2 < alone["score"][0] / (100 * (1 + 0.5**2)) < 3
    written(files["ligand_receptor_tfs"], header, "L\tR\tt0\tx_1,y_3", "L\tR\tg0\tx_1")
    assert calls("cellcall", slide, **files)["score"][0] == pytest.approx(alone["score"][0] * 0.5 / 1.5)

    written(files["ligand_receptor_tfs"], header, "L\tR\tt0\twnt")
    with pytest.raises(UserError, match="names and steps"):
        calls("cellcall", slide, **files)


def test_genes_at_the_top_of_a_ranking_are_enriched_and_those_at_the_bottom_are_not():
    ranking = Ranking(np.linspace(-1, 1, 200), 10, np.random.default_rng(0))
    assert ranking.enrichment(np.arange(192, 200))[1] < 0.005
    assert ranking.enrichment(np.arange(8)) == (0, 1)


def test_mutual_information_has_miller_and_madows_correction():
    bins = np.random.default_rng(0).integers(3, size=(25, 5))
    found = _information.mutual_information(bins)
    for one, other in permutations(range(5), 2):
        filled = [len(np.unique(bins[:, genes], axis=0)) - 1 for genes in ([one], [other], [one, other])]
        correction = (filled[0] + filled[1] - filled[2]) / 50
        assert found[one, other] == pytest.approx(mutual_info_score(bins[:, one], bins[:, other]) + correction)


def test_aracne_drops_the_weak_side_of_every_triangle():
    information = np.tril(np.random.default_rng(0).random((40, 40)) ** 8, -1)
    information += information.T
    detours = np.minimum(information[:, None], information[None]).max(axis=2)
    expected = np.tril(information * (information >= 0.85 * detours))
    assert 40 < np.count_nonzero(expected) < 400
    np.testing.assert_array_equal(_information.direct_links(information).toarray(), expected)


def test_preference_is_observed_over_expected():
    found = preferences(sparse.csr_matrix([[3.0, 1, 0], [1, 3, 0]]), [np.array([0]), np.array([1])])
    np.testing.assert_allclose(found, np.log10([[1.5, 1, 1], [1, 1.5, 1]]))


def test_the_steadiest_forest_has_the_lowest_kolmogorov_smirnov_p():
    forests = {beta: np.arange(3 * beta) for beta in range(1, 9)}
    recurrences = np.bincount(np.concatenate(list(forests.values())))

    def evidence(beta):
        own = recurrences[forests[beta]]
        rest = np.concatenate([recurrences[forests[other]] for other in forests if other != beta])
        return stats.ks_2samp(own, rest, "less", "asymp").statistic ** 2 / (1 / len(own) + 1 / len(rest))

    assert steadiest(forests) is forests[max(forests, key=evidence)]
    assert len(steadiest({1: np.array([], int)})) == 0


@pytest.mark.parametrize("name", ["cellchat", "giotto"])
def test_the_seed_fixes_the_calls(name):
    rng = np.random.default_rng(0)
    counts = {f"g{number}": rng.poisson(1, 120) for number in range(40)}
    slide = section(counts, np.arange(120) % 6, np.reshape(list(counts), (-1, 2)), rng.random((120, 2)))
    lax = {
        "giotto": {"max_p_adj": 0.9, "min_log2fc": 0, "random_iter": 20},
        "cellchat": {"thresh": 0.5, "thresh_p": 1, "nboot": 10},
    }
    one, same, other = (calls(name, slide, seed, **lax[name]) for seed in (1, 1, 2))
    assert one.equals(same)
    assert not one.equals(other)


def test_letter_case_is_ignored_only_in_a_file_of_another_species():
    mouse = pd.Index(["C3", "Wnt5a", "Fzd1", "Ctnnb1"])
    human = pd.Index(["C3", "WNT5A", "FZD1", "CTNNB1"])
    assert spelling(human, mouse, Path()) == dict(zip(human, mouse, strict=True))
    assert list(spelling(human.append(mouse[:3]), mouse, Path())) == list(mouse[:3])
    with pytest.raises(UserError, match="names none of the slide's genes"):
        spelling(pd.Index(["ENSG01"]), mouse, Path())


@pytest.mark.parametrize(
    ("link", "message"),
    [("filler,type ligand,NO,NO", "no link from a candidate"), ("type receptor,filler,1,0", "YES or NO")],
)
def test_spatalk_refuses_pathways_that_it_cannot_use(link, message, tmp_path):
    with pytest.raises(UserError, match=message):
        calls("spatalk", halves(), pathways=written(tmp_path / "links.csv", "src,dest,src_tf,dest_tf", link))

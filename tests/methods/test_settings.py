import pytest

from spotcube.errors import UserError
from spotcube.methods.registry import load_method
from spotcube.methods.settings import resolve_settings


def settings(method, *layers, **options):
    return resolve_settings(load_method("deconvolution", method), *layers, **options).model_dump()


def test_flags_and_maps_say_the_same():
    flags = settings("spotlight", "--conserve.memory TRUE --logfc.threshold 1 --min.pct=0.9 --cl_n 50 --min_cont 0.09")
    typed = {"conserve_memory": True, "logfc_threshold": 1, "min.pct": 0.9, "cl_n": 50, "min_cont": 0.09}
    assert flags == settings("spotlight", typed) != settings("spotlight")


@pytest.mark.parametrize(
    ("method", "given"),
    [
        ("cell2location", {"build": "-e 250 -p 1000", "fit": "-n 8 -d 200 -e 30000 -p 1000"}),
        ("destvi", {"build": "-e 300 -n 2000", "fit": "-e 2500 -b 128"}),
        ("music", "--downsample_cells TRUE --target_n_cells 10000 --downsample_genes TRUE --n_hvgs 3000 --pct 0.1"),
        ("rctd", "--CELL_MIN_INSTANCE 5 --doublet_mode full"),
        ("seurat", "--norm.method vst --n_hvgs 2000 --npcs 30 --dims 30 --k.score 30 --k.weight 50"),
        ("spatialdwls", "--n_topmarkers 100 --nn.dims 10 --nn.k 4 --cluster.res 0.4 --cluster.n_iter 1000"),
        ("spotlight", "--logfc.threshold 0.25 --min.pct 0.1 --cl_n 100 --hvg 3000 --transf uv --min_cont 0"),
        ("stereoscope", "-sce 20000 -ste 20000 -lr 0.01"),
        ("tangram", "-e 1000 -n 100 -m clusters -d rna_count_based"),
    ],
)
def test_spotless_defaults_are_ours(method, given):
    assert settings(method, given) == settings(method)


def test_a_flag_means_what_its_step_says():
    changed = settings("destvi", {"build": "-e 7", "fit": "-e 9"}).items() - settings("destvi").items()
    assert sorted(value for _, value in changed) == [7, 9]
    with pytest.raises(UserError, match="build or fit"):
        settings("destvi", "-e 7")


def test_several_values_make_a_list():
    chosen = settings("stride", "--ntopics 23 33 --normalize")
    assert (chosen["ntopics"], chosen["normalize"]) == ([23, 33], True)


def test_later_layers_win_over_the_preset():
    assert settings("spotlight", preset="silver")["cl_n"] == 50
    assert settings("spotlight", "--cl_n 20 --hvg 9", {"cl_n": 30}, preset="silver")["cl_n"] == 30


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("--doublet_mod multi", "Did you mean 'doublet_mode'"),
        ("--doublet_mode dublet", "Did you mean 'doublet'"),
        ("--umi_min many", "valid number"),
        ("doublet", "not a flag"),
        ("--umi_min 1 --UMI_min 2", "twice"),
        ("--doublet_mode 'full", "quotation"),
    ],
)
def test_mistakes_are_named(given, cause):
    with pytest.raises(UserError, match=cause):
        settings("rctd", given)

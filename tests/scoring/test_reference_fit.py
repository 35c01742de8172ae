import logging

import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import spotcube
from spotcube.io.species import species_clash
from spotcube.methods.fitting import pair_up
from spotcube.tasks.deconvolution.reference_fit import reference_fit
from tests.support import shared, toy_pair


def read(name):
    return spotcube.read(shared(f"{name}.h5ad"))


def shuffled(slide, seed=0):
    names = np.random.default_rng(seed).permutation(slide.var_names)
    return anndata.AnnData(slide.X, slide.obs, pd.DataFrame(index=names), obsm=dict(slide.obsm))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reference", "slide"),
    [
        ("references/pancreas_human", "panel/pbmc_sorted_from_3k/spots"),
        ("references/pancreas_human", "slides/her2"),
        ("references/pancreas_human", "panel/iss_heart_10x/spots"),
        ("references/pbmc3k", "originals/pancreas_overlap/spots"),
        ("references/pbmc3k", "panel/visium_dlpfc_darmanis/spots"),
        ("references/pbmc3k", "panel/starmap_visp_zeisel/spots"),
        ("references/cortex", "originals/pancreas_overlap/spots"),
        ("references/cortex", "panel/pbmc_ifn_from_control/spots"),
    ],
)
def test_a_reference_of_another_tissue_does_not_fit(reference, slide):
    assert not reference_fit(pair_up(read(reference), read(slide))).fits


@pytest.mark.parametrize("case", ["cosmx_lung_breastref", "osmfish_sscortex_zeisel", "merfish_hypo_zeisel"])
def test_a_distant_reference_fits_until_the_genes_are_shuffled(case):
    reference, slide = read(f"panel/{case}/reference"), read(f"panel/{case}/spots")
    assert reference_fit(pair_up(reference, slide)).fits
    assert not reference_fit(pair_up(reference, shuffled(slide))).fits


@settings(max_examples=6)
@given(st.integers(0, 10**6), st.integers(1, 80))
def test_a_slide_with_no_pattern_is_no_misfit(seed, n_spots):
    reference, slide = toy_pair()
    counts = np.random.default_rng(seed).poisson(slide.to_df().mean(), (n_spots, slide.n_vars))
    assert reference_fit(pair_up(reference, anndata.AnnData(sparse.csr_matrix(counts), var=slide.var))).fits


def test_deconvolve_says_when_the_reference_does_not_fit(caplog):
    reference, slide = (read(f"panel/merfish_hypo_section/{name}") for name in ("reference", "spots"))
    with caplog.at_level(logging.WARNING):
        spotcube.deconvolve(reference, slide, "nnls")
        assert not caplog.text
        assert spotcube.deconvolve(reference, shuffled(slide), "nnls").notna().any(axis=None)
    assert "The reference does not fit slide" in caplog.text


def test_species_are_told_by_the_spelling_of_genes():
    human, mouse = pd.Index(["ACTB", "MT-CO1", "C1orf43"]), pd.Index(["Actb", "mt-Co1", "Gad1"])
    assert "spelt as human ones, and the slide's as mouse ones" in species_clash(human, mouse)
    assert species_clash(pd.Index(["ENSMUSG00000029580"]), human)
    assert not species_clash(pd.Index(["ENSMUSG00000029580"]), mouse)
    assert not species_clash(pd.Index(["ENSG00000075624"]), human)
    assert not species_clash(pd.Index(["gene1", "gene2"]), human)

"""Which species a list of genes seems to be of. Human and mouse genes match by name, so nothing else would tell."""

import pandas as pd

# By Ensembl's prefix, or else by the letter case that each species' nomenclature prescribes.
_SPELLINGS = {"human": r"ENSG\d.*|(?!ENS[A-Z]*G\d)[A-Z]{2}[A-Z\d.-]*", "mouse": r"ENSMUSG\d.*|[A-Z][a-z].*"}
_ENOUGH_GENES = 2000


def species_of(genes: pd.Index) -> str | None:
    names = genes[:: 1 + len(genes) // _ENOUGH_GENES].astype(str)
    return next((species for species, form in _SPELLINGS.items() if names.str.fullmatch(form).mean() > 0.5), None)


def species_clash(reference_genes: pd.Index, slide_genes: pd.Index) -> str:
    """A sentence if the two seem to differ, and otherwise nothing."""
    ours, theirs = species_of(reference_genes), species_of(slide_genes)
    if not ours or not theirs or ours == theirs:
        return ""
    return (
        f"The reference seems to be of another species: its genes are spelt as {ours} ones, "
        f"and the slide's as {theirs} ones."
    )

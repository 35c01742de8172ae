"""A slide's genes, matched to a reference's."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from spotcube.errors import UserError, listing
from spotcube.io import slots
from spotcube.io.columns import unique_index
from spotcube.io.contents import InputError
from spotcube.io.gene_names import DATE, ENSEMBL, id_columns, plain_names, symbol_columns, values_in
from spotcube.io.labels import r_name
from spotcube.io.matrices import chunks, sum_columns
from spotcube.io.notes import add_note, count_of
from spotcube.io.text_tables import MISSING, open_table, to_number

# Fewer than this is chance, unless it is half of a small panel.
_FEWEST_GENES = 20
_LEAST_SHARE = 0.01
# Cell Ranger puts it before each gene when a reference has two genomes, and Seurat turns its `_` into `-`.
_GENOME = re.compile(
    r"(?i)((?:GRC[a-z]|hg|mm|rn|Rnor_|mRatBN|Mmul_|Sscrofa|danRer|dm)[\d.]+(?:[-_]20\d\d[-_]A)?|human|mouse)[-_]+(.+)"
)

Keys = list[list[str]]  # for each gene, what it may be recognised by


def read_gene_map(path: Path) -> dict[str, str]:
    """Columns of names for the same genes, in any order. A header is a pair that matches no gene."""
    with open_table(Path(path)) as table:
        rows = [[cell.strip() for cell in cells] for cells in [table.header, *(row.cells for row in table.rows)]]
        columns = list(zip(*rows, strict=True))
        if len(columns) > 2:
            columns = [column for column in columns if _holds_names(column)]
        if len(columns) < 2:
            raise InputError(
                f"has {count_of(len(columns), 'column')} of names. A gene map has a gene's name on each side."
            )
        pairs = defaultdict(set)
        for olds, news in combinations(columns, 2):
            for old, new in zip(olds, news, strict=True):
                if old not in MISSING and new not in MISSING:
                    pairs[old].add(new)
        if not pairs:
            raise InputError("holds no pair of gene names.")
    # A symbol with several ids keeps them all.
    return {old: ";".join(sorted(new)) for old, new in pairs.items()}


def _holds_names(column: tuple[str, ...]) -> bool:
    """Unlike a column of row numbers, scores, descriptions or kinds."""
    header, values = column[0], [value for value in column[1:] if value not in MISSING] or column[:1]
    are_numbers = 2 * sum(to_number(value) is not None for value in values) > len(values)
    if are_numbers and not re.search(r"(?i)entrez|ncbi|gene.?id", header):
        return False
    return (
        2 * sum(" " in value for value in values) < len(values)
        and (len(set(values)) > 1 or header != values[0])
        and 10 * len(set(values)) > len(values)
    )


def gene_spellings(names: Iterable[str], genes: Iterable[str]) -> dict[str, str]:
    """The one of `genes` that each name in a user's table stands for, whatever its letter case or Ensembl version.

    Letter case tells human genes from mouse ones. So a table that lists most genes both ways gives only the exact ones.
    """
    known, alike = set(genes), defaultdict(list)
    for gene in known:
        alike[_loose(gene)].append(gene)
    names = list(dict.fromkeys(names))
    exact = {name: name for name in names if name in known}
    respelt = {name: alike[_loose(name)][0] for name in names if name not in known and len(alike[_loose(name)]) == 1}
    others = set(respelt.values())
    has_two_species = 2 * len(others & set(exact)) >= max(len(exact), len(others))
    found = exact if has_two_species else exact | respelt
    return {name: found[name] for name in names if name in found}


def match_genes(reference: AnnData, slide: AnnData, gene_map: Mapping[str, str] | None = None) -> AnnData:
    """The slide with the shared genes first, in the reference's names and order.

    If no gene moves, it shares the slide's matrix.
    """
    targets, tally = _pair_genes(_own_genome(reference.var, slide.var), _own_genome(slide.var, reference.var), gene_map)
    is_shared = targets >= 0
    shared, first = np.unique(targets[is_shared], return_index=True)
    others = np.flatnonzero(~is_shared)
    _check_overlap(reference, slide, len(shared), tally)

    columns = np.searchsorted(shared, targets)
    columns[others] = len(shared) + np.arange(len(others))
    # A gene that was not matched must not pass for the reference's by its name.
    rest = [f"{name} (unmatched)" if name in reference.var_names else name for name in slide.var_names[others]]
    names = unique_index(pd.Index([*reference.var_names[shared], *rest], dtype=object))
    counts = sparse.csr_matrix(slide.X)
    if (columns != np.arange(len(columns))).any() or not counts.has_canonical_format:
        counts = sum_columns(counts.copy(), columns, len(names))
    matched = AnnData(
        counts,
        obs=slide.obs.copy(),
        var=slide.var.iloc[np.concatenate([np.flatnonzero(is_shared)[first], others])].set_axis(names),
        obsm=dict(slide.obsm),
        uns={**slide.uns, slots.SPOTCUBE: {**slide.uns.get(slots.SPOTCUBE, {}), "shared_genes": len(shared)}},
    )
    in_reference = np.pad(genes_seen(reference)[shared], (0, len(others)))
    if not any(in_reference[genes].any() for genes in _counted_genes(matched)):
        side = "reference" if genes_seen(matched)[: len(shared)].any() else "slide"
        raise UserError(
            f"The reference and the slide have no shared genes with counts: {len(shared):,} match by name or id,"
            f" but those are all zero in the {side}. Check that the right matrix was saved."
        )
    ways = ", ".join(f"{number:,} {step}" for step, number in tally.items() if number)
    summed = is_shared.sum() - len(shared)
    add_note(
        matched,
        f"Shares {count_of(len(shared), 'gene')} with the reference, which has {reference.n_vars:,} (matched: {ways}"
        f"{f'; {summed:,} of these were summed into another' if summed else ''}).",
    )
    return matched


def genes_seen(data: AnnData) -> np.ndarray:
    seen = np.zeros(data.n_vars, bool)
    for genes in _counted_genes(data):
        seen[genes] = True
    return seen


def _counted_genes(data: AnnData) -> Iterator[np.ndarray]:
    """The gene of each count above 0, some at a time."""
    matrix = sparse.csr_matrix(data.X)
    for part in chunks(matrix.nnz):
        genes, counts = matrix.indices[part], matrix.data[part]
        yield genes if counts.all() else genes[counts != 0]


def _check_overlap(reference: AnnData, slide: AnnData, shared: int, tally: Mapping[str, int]) -> None:
    smaller = min(reference.n_vars, slide.n_vars)
    if shared and shared >= max(min(_FEWEST_GENES, smaller / 2), _LEAST_SHARE * smaller):
        return
    steps = ", ".join(f"{number:,} {step}" for step, number in tally.items())
    raise UserError(
        f"The reference and the slide have {f'only {shared:,}' if shared else 'no'} shared genes"
        f"{', too few to mean anything' if shared else ''}. Matching found {steps}."
        f" The reference has {listing(reference.var_names, 3)}; the slide has {listing(slide.var_names, 3)}."
        " Check that they are of one species, or pair the names in a two-column gene_map file."
    )


def _own_genome(var: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """With `GRCh38_ACTB` as `ACTB`, if the other side has no such prefixes. Only the genome that fits it loses its."""
    if var.index.equals(other.index):
        return var
    genomes: dict[str, dict[str, str]] = defaultdict(dict)
    for found in filter(None, map(_GENOME.fullmatch, var.index)):
        genomes[found[1]][found[0]] = found[2]
    if (
        2 * sum(map(len, genomes.values())) <= len(var)
        or var.index.intersection(other.index).str.fullmatch(_GENOME).any()
    ):
        return var
    names = {name for aliases in _aliases(other) for name in aliases}
    loose = set(map(_loose, names))

    def fit(plain: dict[str, str]) -> tuple[int, int]:
        return sum(name in names for name in plain.values()), sum(_loose(name) in loose for name in plain.values())

    return var.rename(index=max(genomes.values(), key=fit))


def _pair_genes(
    reference: pd.DataFrame, slide: pd.DataFrame, gene_map: Mapping[str, str] | None
) -> tuple[np.ndarray, dict[str, int]]:
    """Each slide gene's position in the reference, or -1, and how many each step matched.

    A step leaves the genes that it cannot tell apart, and adds to an earlier match only genes of the same name.
    """
    if not gene_map and reference.index.equals(slide.index) and (slide.columns.empty or slide.equals(reference)):
        return np.arange(len(slide)), {"by name": len(slide)}  # as with every simulated slide
    targets = np.full(len(slide), -1)
    slide_names = plain_names(slide)
    tally: dict[str, int] = {}
    for step, theirs, ours, is_exact in _steps(reference, slide, gene_map):
        owners = defaultdict(set)
        for gene, keys in enumerate(theirs):
            for key in keys:
                owners[key].add(gene)
        claims = defaultdict(list)
        for gene in np.flatnonzero(targets < 0).tolist():
            hits = {owner for key in ours[gene] if len(owners[key]) == 1 for owner in owners[key]}
            if len(hits) == 1:
                claims[hits.pop()].append(gene)
        holders = dict(zip(targets.tolist(), slide_names, strict=True))
        for target, genes in claims.items():
            names = {slide_names[gene] for gene in genes}
            if names == {holders[target]} if target in holders else is_exact or len(names) == 1:
                targets[genes] = target
        tally[step] = tally.get(step, 0) + int((targets >= 0).sum()) - sum(tally.values())
        if (targets >= 0).all():
            break
    return targets, tally


def _steps(
    reference: pd.DataFrame, slide: pd.DataFrame, gene_map: Mapping[str, str] | None
) -> Iterator[tuple[str, Keys, Keys, bool]]:
    """From the surest to the least: the step, both sides' keys, and whether genes that share a key are one gene."""
    theirs, ours = _aliases(reference), _aliases(slide)

    def both(respell: Callable[[str], str | None]) -> tuple[Keys, Keys]:
        first, second = (
            [[key for name in names if (key := respell(name))] for names in side] for side in (theirs, ours)
        )
        return first, second

    def mapped(respell: Callable[[str], str]) -> tuple[Keys, Keys]:
        linked = defaultdict(set)
        for old, several in (gene_map or {}).items():
            for new in several.split(";"):
                linked[respell(old)].add(respell(new))
                linked[respell(new)].add(respell(old))
        first, second = both(respell)
        return first, [[new for name in names for new in linked[name]] for names in second]

    if gene_map:
        yield "through gene_map", *mapped(_stable), True
    their_ids, our_ids = both(_ensembl)
    if any(their_ids) or any(our_ids):
        yield "by Ensembl id", their_ids, our_ids, True
    if len(set(plain_names(reference))) < len(reference):
        # The reference keeps apart genes that share a symbol, so only their numbered names can tell which is which.
        yield "by name", [[name] for name in reference.index], [[name] for name in slide.index], True
    yield "by name", [[name] for name in plain_names(reference)], [[name] for name in plain_names(slide)], True
    yield "by a column of symbols or ids", theirs, ours, True
    if gene_map:
        yield "through gene_map", *mapped(_loose), False
    yield "ignoring case", *both(str.casefold), False
    yield "in R's spelling", *both(_in_r), False
    if any(DATE.fullmatch(name) for name in [*reference.index, *slide.index]):
        yield "as dates that Excel made of them", *both(_as_date), False


def _aliases(var: pd.DataFrame) -> Keys:
    others = values_in(var, [*id_columns(var), *symbol_columns(var)])
    # Bare numbers in columns may be row numbers, which are alike in unrelated files.
    numbered = [name for name in id_columns(var) if "entrez" in str(name).lower()]
    return [
        [name, *(entry for entry in entries if numbered or not entry.isdigit())]
        for name, entries in zip(plain_names(var), others, strict=True)
    ]


def _ensembl(name: str) -> str | None:
    return found[0].upper() if (found := ENSEMBL.search(name)) else None


def _stable(name: str) -> str:
    return _ensembl(name) or name


def _loose(name: str) -> str:
    return _stable(name).casefold()


def _in_r(name: str) -> str:
    # Seurat also turns `_` into `-`.
    return r_name(name).replace("_", ".").casefold()


def _as_date(name: str) -> str | None:
    forms = (r"(?P<month>mar|sep|dec)(?:chf?|t|tin|-)?(?P<day>\d\d?)", r"x?(?P<day>\d\d?)[-. ](?P<month>mar|sep|dec)")
    for form in forms:
        if found := re.fullmatch(form, name.casefold()):
            date = f"{found['month']}{int(found['day'])}"
            # These two may be MARC1 and MARC2 as well as MARCH1 and MARCH2.
            return None if date in ("mar1", "mar2") else date
    return None

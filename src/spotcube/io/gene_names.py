"""The names that a gene goes by within one file, and rows that are the same gene."""

import re
from collections import Counter

import numpy as np
import pandas as pd
from scipy import sparse

from spotcube.errors import listing
from spotcube.io.columns import as_text, unique_index
from spotcube.io.matrices import sum_columns
from spotcube.io.notes import count_of

GENE_IDS = "gene_ids"
GENE_SYMBOLS = "gene_symbols"

ENSEMBL = re.compile(r"(?i)ENS[A-Z]*G\d{6,}")
# What Excel makes of MARCH3 or SEPT7.
DATE = re.compile(r"(?i)\d\d?[-. ](?:Mar|Sep|Oct|Dec|Nov|Feb|Apr)|(?:Mar|Sep|Oct|Dec)-\d\d|\d+([-/])\d+\1\d+")
# The probes and codewords that imaging platforms add to measure their background.
CONTROL = re.compile(
    r"(?i)(?:Blank|NegPrb|Negative|SystemControl|FalseCode)[-_. ]?\d+"
    r"|(?:NegControl(?:Probe|Codeword)|(?:Unassigned|Deprecated)Codeword|Intergenic[-_.]Region)[-_.].+"
)

_ID_COLUMN = re.compile(r"(?i)(?:gene|feature|ensembl|entrez)?(?:[ _.]?gene)?[ _.]?ids?|ensembl|entrez|accession")
_SYMBOL_COLUMN = re.compile(
    r"(?i).*symbols?|(?:external[ _.])?(?:gene|feature)(?:[ _.]?short)?[ _.]?names?|genes?|name"
)
_JOIN = ";"


def id_columns(var: pd.DataFrame) -> list[str]:
    def holds_ensembl(name: str) -> bool:
        values = var[name].dropna().iloc[:200]
        return 2 * sum(bool(ENSEMBL.search(str(value))) for value in values) > len(values)

    return [name for name in var.columns if _ID_COLUMN.fullmatch(str(name)) or holds_ensembl(name)]


def symbol_columns(var: pd.DataFrame) -> list[str]:
    return [name for name in var.columns if _SYMBOL_COLUMN.fullmatch(str(name))]


def values_in(var: pd.DataFrame, columns: list[str]) -> list[list[str]]:
    """Each gene's entries in those columns. A gene that was summed from several has all their ids."""
    found: list[list[str]] = [[] for _ in range(len(var))]
    for name in columns:
        for entries, value in zip(found, var[name].tolist(), strict=True):
            if (text := as_text(value)) not in (None, "NA", "nan"):
                entries += str(text).split(_JOIN)
    return found


def plain_names(var: pd.DataFrame) -> list[str]:
    """The names without the `-1` or `.1` that made them unique, where a column of symbols shows it to be that."""
    names = [str(name) for name in var.index]
    symbols = values_in(var, symbol_columns(var))
    uses = Counter(symbol for own in symbols for symbol in set(own))
    for index, own in enumerate(symbols):
        for symbol in own:
            if uses[symbol] > 1 and re.fullmatch(re.escape(symbol) + r"[-.]\d+", names[index]):
                names[index] = symbol
    return names


def merge_genes(
    matrix: sparse.csr_matrix, var: pd.DataFrame, by_symbol: bool
) -> tuple[sparse.csr_matrix, pd.DataFrame, list[str]]:
    """Sum the rows of one gene. Genes that share a symbol but not an id stay apart, unless `by_symbol`."""
    names = [name or f"unnamed-{index + 1}" for index, name in enumerate(plain_names(var) if by_symbol else var.index)]
    if len(set(names)) == len(names):
        return matrix, var.set_axis(pd.Index(names, dtype=object)), []
    ids = [""] * len(var) if by_symbol else [_identity(entries) for entries in values_in(var, id_columns(var))]
    # `1-Mar` is both MARC1 and MARCH1.
    keys = [f"{name}\t{index if DATE.fullmatch(name) else ids[index]}" for index, name in enumerate(names)]
    targets, _ = pd.factorize(np.array(keys, dtype=object))
    _, first, sizes = np.unique(targets, return_index=True, return_counts=True)
    merged = var.iloc[first].set_axis(pd.Index([names[index] for index in first], dtype=object))
    notes = []
    if (sizes > 1).any():
        matrix = sum_columns(matrix, targets, len(merged))
        merged = merged.assign(**{name: _joined(var[name], targets) for name in id_columns(var)})
        repeated = merged.index[sizes > 1]
        notes.append(f"Summed the rows of {count_of(len(repeated), 'repeated gene')}: {listing(repeated, 3)}.")
    if len(shared := merged.index[merged.index.duplicated()].unique()):
        if not symbol_columns(merged):
            merged = merged.assign(**{GENE_SYMBOLS: merged.index})
        merged.index = unique_index(merged.index)
        notes.append(f"Numbered the different genes that share {count_of(len(shared), 'name')}: {listing(shared, 3)}.")
    return matrix, merged, notes


def _identity(ids: list[str]) -> str:
    return _JOIN.join(found[0] if (found := ENSEMBL.search(entry)) else entry for entry in ids)


def _joined(column: pd.Series, targets: np.ndarray) -> list[str]:
    entries: list[dict[str, None]] = [{} for _ in range(targets.max() + 1)]
    for target, value in zip(targets, column.tolist(), strict=True):
        if text := as_text(value):
            entries[target][text] = None
    return [_JOIN.join(texts) for texts in entries]

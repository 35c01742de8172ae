"""Whether a table's rows are genes or cells, judged by the names along its two sides."""

import re
from collections.abc import Sequence

from spotcube.io.gene_names import ENSEMBL

_CELL = re.compile(
    r"[ACGT]{8}|^X?\d+(?:\.\d+)?x\d|^s_\d+um_|^[a-p]{8}[-.]\d+$"  # barcodes, and ids of ST, Visium HD and Xenium
    r"|(?i:(?:^|[-_. ])(?:cell|spot|bead|barcode|sample)[-_. ]?\d)|^(?i:[cs])[-_. ]?\d+$"
)
_GENE = re.compile(r"(?i)^(?:gene|feature|g)[-_. ]?\d+$|^(?:FBgn|WBGene|AT\dG)\d{5}")
# Families and genes of which nearly every panel has a few.
_KNOWN_GENE = re.compile(
    r"(?i)(?:(?:M?RP[LS]|SLC|COL|ZNF|ZFP|TMEM|CCL|CXCL|CXCR|KRT|S100A|SOX|GAD|KCN[A-Z]|ITG[AB]|IL|CD)\d\w{0,5})"
    r"|(?:MT|HLA)[-.]\w+|ACT[AB]\d?|GAPDH|MALAT1|B2M|VIM|EPCAM|PTPRC|PECAM1|GFAP|MBP|AQP4|SST|PVALB|INS|GCG|LYZ|NKG7"
)
_CORNER_GENES = re.compile(r"(?i)#?(?:gene|feature|symbol|ensembl|hgnc|mgi|entrez).*")
_CORNER_CELLS = re.compile(r"(?i)#?(?:cell|spot|barcode|bead).*")


def rows_are_genes(rows: Sequence[str], columns: Sequence[str]) -> bool | None:
    """None if the names do not tell."""
    lead = _geneness(rows) - _geneness(columns)
    if lead:
        return lead > 0
    # Cells are numbered within a few series, and nearly every gene's symbol has letters of its own.
    lead = _are_symbols(rows) - _are_symbols(columns)
    return lead > 0 if lead and min(_variety(rows), _variety(columns)) < 0.2 else None


def is_transposed(cells: Sequence[str], genes: Sequence[str]) -> bool:
    """Whether the names leave no doubt that a format with a fixed orientation was saved the wrong way round."""
    if _geneness(cells) < 1 or _geneness(genes) > 0:
        return False
    return _geneness(genes) < 0 or _are_symbols(cells) or bool(ENSEMBL.search(cells[0]))


def corner_says_genes(corner: str) -> bool | None:
    """What the name of the first column says that the rows are."""
    genes, cells = bool(_CORNER_GENES.fullmatch(corner)), bool(_CORNER_CELLS.fullmatch(corner))
    names_both = re.search(r"[\\/]", corner)
    return genes if (genes or cells) and not names_both else None


def _sample(names: Sequence[str]) -> Sequence[str]:
    return names[:: max(1, len(names) // 2000)]


def _geneness(names: Sequence[str]) -> int:
    sample = _sample(names)
    if 2 * sum(bool(ENSEMBL.search(name) or _GENE.search(name)) for name in sample) > len(sample):
        return 1
    if 2 * sum(bool(_CELL.search(name)) for name in sample) > len(sample):
        return -1
    known = {re.sub(r"\d.*", "", name).upper() for name in sample if _KNOWN_GENE.fullmatch(name)}
    return int(len(known) >= 2)


def _variety(names: Sequence[str]) -> float:
    sample = _sample(names)
    return len({re.sub(r"[\d\W_]", "", name) for name in sample}) / len(sample)


def _are_symbols(names: Sequence[str]) -> bool:
    sample = _sample(names)
    short = sum(bool(re.fullmatch(r"[A-Za-z][A-Za-z0-9.-]{1,9}", name)) for name in sample)
    return len(sample) >= 20 and _variety(names) > 0.4 and short > 0.8 * len(sample)

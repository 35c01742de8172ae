"""Which of a file's matrices holds the raw counts."""

from enum import Enum
from typing import NamedTuple

import numpy as np
from scipy import sparse

from spotcube.errors import listing, suggest
from spotcube.io.contents import Claim, Expression, InputError, Matrix, Request
from spotcube.io.matrices import chunks, row_totals, to_integers

COUNTS_NAMES = ("counts", "raw_counts")
_SAMPLE_CELLS = 200
_LARGEST_LOG = 30  # log2 of a billion
_LARGEST_COUNT = 2**53  # beyond it floats skip whole numbers


class Values(Enum):
    COUNTS = "whole numbers"
    NOT_FINITE = "NaN, missing or infinite values"
    NEGATIVE = "negative values, as scaled data has"
    LOG = "small fractions, as log-normalised data has"
    FRACTIONS = "fractions, as decontaminated counts have"
    NORMALISED = "normalised fractions, as TPM and CPM are"
    PER_MILLION = "values that add up to a million per cell, as TPM and CPM do"
    HUGE = "values too large to be counts"
    ZERO = "only zeros"


class Choice(NamedTuple):
    matrix: Matrix
    expression: Expression
    is_log: bool
    passed_over: list[str]
    is_rounded: bool = False


def judge(values: np.ndarray) -> Values:
    if not values.size:
        return Values.ZERO
    low, high = float(values.min()), float(values.max())
    if not np.isfinite([low, high]).all():
        return Values.NOT_FINITE
    if low < 0:
        return Values.NEGATIVE
    if high > _LARGEST_COUNT:
        return Values.HUGE
    if values.dtype.kind == "f" and not all(_whole(values[part]) for part in chunks(values.size)):
        return Values.LOG if high < _LARGEST_LOG else Values.FRACTIONS
    return Values.COUNTS if high else Values.ZERO


def _whole(values: np.ndarray) -> bool:
    # Counts recovered from their logarithm are whole only to within rounding.
    rounded = np.rint(values)
    return bool((np.abs(values - rounded) <= np.minimum(1e-5 * rounded, 0.01)).all())


def _is_per_million(matrix: sparse.csr_matrix) -> bool:
    totals = row_totals(matrix)
    totals = totals[totals > 0]
    # Counts that were downsampled to a million reach it exactly, and rounded TPM does not.
    return len(totals) > 2 and np.allclose(totals, 1e6, rtol=0.005) and bool((totals != 1e6).any())


def _is_normalised(matrix: sparse.csr_matrix) -> bool:
    """Whether fractions come from scaling each cell or from a logarithm, rather than from correcting counts."""
    sample = matrix[:: max(1, matrix.shape[0] // _SAMPLE_CELLS)].astype(float)
    cells = [values for values in np.split(sample.data, sample.indptr[1:-1]) if (values % 1).any()]
    if not cells:
        return False
    # A cell's genes that had one count still share one value.
    ties = np.median([1 - len(np.unique(values[values % 1 > 0])) / (values % 1 > 0).sum() for values in cells])
    totals = [
        np.array([(base**values - 1).sum() for values in cells]) for base in (np.e, 2) if sample.max() < _LARGEST_LOG
    ]
    totals.append(np.array([values.sum() for values in cells]))
    has_one_total = len(cells) > 2 and any(np.allclose(each, np.median(each), rtol=0.005) for each in totals)
    # Some of the genes of a table of TPM. Counts that are estimated from so many reads are often whole.
    is_part_of_tpm = np.median(totals[-1]) > 1e5 and (sample.data % 1 == 0).mean() < 0.1
    # Fractions that were saved with few decimals tie by chance.
    is_short = np.allclose(sample.data * 100, np.rint(sample.data * 100), rtol=1e-6, atol=0)
    return bool((ties > 0.5 and not is_short) or has_one_total or is_part_of_tpm)


def choose_counts(matrices: list[Matrix], request: Request, allow_log: bool = False) -> Choice:
    passed_over: list[str] = []
    if (layer := request.counts_layer) is not None:
        if named := _named(matrices, layer):
            return _best_of(named, [], allow_log, request.round_counts, asked_for=True)
        if len(matrices) > 1:
            names = [matrix.name for matrix in matrices]
            raise InputError(f"has no layer '{layer}' (counts_layer). {suggest(layer, names)}")
        # One param serves many slides, and not all of them may have layers.
        passed_over.append(f"there is no other matrix, and so no layer '{layer}'")
    by_claim = sorted(matrices, key=lambda matrix: matrix.claim)
    return _best_of(by_claim, passed_over, allow_log, request.round_counts, asked_for=False)


def _named(matrices: list[Matrix], name: str) -> list[Matrix]:
    """By full name, or else by the assay or the layer in Seurat's `assay/layer`."""
    exact = [matrix for matrix in matrices if matrix.name == name]
    return exact or [matrix for matrix in matrices if name.lstrip(".") in matrix.name.split("/")]


def _best_of(
    matrices: list[Matrix], passed_over: list[str], allow_log: bool, may_round: bool, asked_for: bool
) -> Choice:
    seen, logs, fractional, others, derived = list(passed_over), [], [], [], []
    for matrix in matrices:
        if matrix.claim is Claim.DERIVED and not asked_for:
            derived.append(f"'{matrix.name}'")
            continue
        verdict, expression = _inspect(matrix, may_round, asked_for)
        if expression is not None:
            if asked_for or matrix.claim is not Claim.OTHER:
                return _as_counts(matrix, expression, seen)
            others.append(matrix)
        else:
            seen.append(f"{matrix.place} holds {verdict.value}")
            if verdict is Values.LOG:
                logs.append(matrix)
            if verdict in (Values.LOG, Values.FRACTIONS):
                fractional.append(matrix)
            if matrix.claim is Claim.NAMED and verdict in (Values.NEGATIVE, Values.NOT_FINITE):
                # These are the counts, and they are damaged: nothing else stands in for them.
                raise InputError(f"has no usable counts: {seen[-1]}. Mend them, or name others with counts_layer.")
        del expression  # before the next one is loaded
    if len(others) > 1:
        names = ", ".join(f"'{matrix.name}'" for matrix in others)
        raise InputError(f"any of {names} could be the counts. Name one with counts_layer.")
    if others:
        return _as_counts(others[0], others[0].load(), seen)
    for matrix in logs if allow_log else []:
        if judge((loaded := matrix.load()).values.data) is Values.LOG:
            return Choice(matrix, loaded._replace(values=loaded.values.astype(np.float32, copy=False)), True, [])
    if derived:
        seen.append(f"{listing(derived)}: not the raw counts of genes, and read only if counts_layer asks for it")
    advice = "Save those in the file: nothing else can be turned back into them."
    if any(not _is_normalised(matrix.load().values) for matrix in fractional):
        advice = (
            "Save those in the file. If these are counts after decontamination, and not normalised, set round_counts."
        )
    raise InputError(
        f"holds no counts: {'; '.join(seen) or 'it has no matrix'}. Methods need raw counts, which are whole numbers."
        f" {advice}"
    )


def _inspect(matrix: Matrix, may_round: bool, asked_for: bool) -> tuple[Values, Expression | None]:
    """The verdict, and the matrix if it holds counts."""
    worth_loading = (Values.COUNTS, Values.ZERO, Values.FRACTIONS, *[Values.LOG] * may_round)
    if matrix.peek and (early := judge(matrix.peek())) not in worth_loading:
        return early, None
    expression = matrix.load()
    values = expression.values
    if not all(values.shape):
        raise InputError(f"{matrix.place} is empty: it has no {'genes' if values.shape[0] else 'cells'}.")
    verdict = judge(values.data)
    if verdict is Values.COUNTS:
        return (Values.PER_MILLION, None) if not asked_for and _is_per_million(values) else (verdict, expression)
    if verdict is Values.FRACTIONS and _is_normalised(values):
        return Values.NORMALISED, None
    can_round = verdict is Values.FRACTIONS or (verdict is Values.LOG and may_round and not _is_normalised(values))
    return verdict, expression if can_round and may_round else None


def _as_counts(matrix: Matrix, expression: Expression, passed_over: list[str]) -> Choice:
    is_rounded = judge(expression.values.data) is not Values.COUNTS
    return Choice(matrix, expression._replace(values=to_integers(expression.values)), False, passed_over, is_rounded)

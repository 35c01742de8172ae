"""Which of a file's matrices holds the raw counts."""

from enum import Enum
from typing import NamedTuple

import numpy as np
from scipy import sparse

from spotcube.errors import listing, suggest
from spotcube.io.matrices import chunks, row_totals, to_integers
from spotcube.io.source import Claim, Expression, InputError, Matrix

COUNTS_NAMES = ("counts", "raw_counts")
_LARGEST_LOG = 30  # log2 of a billion
_LARGEST_COUNT = 2**53  # beyond it floats skip whole numbers


class Values(Enum):
    COUNTS = "whole numbers"
    NOT_FINITE = "NaN, missing or infinite values"
    NEGATIVE = "negative values, as scaled data has"
    LOG = "small fractions, as log-normalised data has"
    FRACTIONS = "fractions, as TPM, normalised or decontaminated data has"
    PER_MILLION = "values that add up to a million per cell, as rounded TPM and CPM do"
    HUGE = "values too large to be counts"
    ZERO = "only zeros"


class Choice(NamedTuple):
    matrix: Matrix
    expression: Expression
    is_log: bool
    passed_over: list[str]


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


def _judge_matrix(matrix: sparse.csr_matrix, asked_for: bool) -> Values:
    verdict = judge(matrix.data)
    if verdict is Values.COUNTS and not asked_for:
        totals = row_totals(matrix)
        totals = totals[totals > 0]
        # Counts that were downsampled to a million reach it exactly, and rounded TPM does not.
        if len(totals) > 2 and np.allclose(totals, 1e6, rtol=0.005) and (totals != 1e6).any():
            return Values.PER_MILLION
    return verdict


def choose_counts(matrices: list[Matrix], counts_layer: str | None, allow_log: bool = False) -> Choice:
    passed_over: list[str] = []
    if counts_layer is not None:
        if named := _named(matrices, counts_layer):
            return _best_of(named, [], allow_log, asked_for=True)
        if len(matrices) > 1:
            names = [matrix.name for matrix in matrices]
            raise InputError(f"has no layer '{counts_layer}' (counts_layer). {suggest(counts_layer, names)}")
        # One param serves many slides, and not all of them may have layers.
        passed_over.append(f"there is no other matrix, and so no layer '{counts_layer}'")
    return _best_of(sorted(matrices, key=lambda matrix: matrix.claim), passed_over, allow_log, asked_for=False)


def _named(matrices: list[Matrix], name: str) -> list[Matrix]:
    """By full name, or else by the assay or the layer in Seurat's `assay/layer`."""
    exact = [matrix for matrix in matrices if matrix.name == name]
    return exact or [matrix for matrix in matrices if name.lstrip(".") in matrix.name.split("/")]


def _best_of(matrices: list[Matrix], passed_over: list[str], allow_log: bool, asked_for: bool) -> Choice:
    seen, logs, others, derived = list(passed_over), [], [], []
    for matrix in matrices:
        if matrix.claim is Claim.DERIVED and not asked_for:
            derived.append(f"'{matrix.name}'")
            continue
        verdict, expression = _inspect(matrix, asked_for)
        if expression is not None:
            if asked_for or matrix.claim is not Claim.OTHER:
                return _as_counts(matrix, expression, seen)
            others.append(matrix)
        else:
            seen.append(f"{matrix.place} holds {verdict.value}")
            if verdict is Values.LOG:
                logs.append(matrix)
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
    raise InputError(
        f"holds no counts: {'; '.join(seen) or 'it has no matrix'}. Methods need raw counts, which are whole numbers."
        " Save those in the file, or round the values yourself if they are estimated counts."
    )


def _inspect(matrix: Matrix, asked_for: bool) -> tuple[Values, Expression | None]:
    """The verdict, and the matrix if it holds counts."""
    if matrix.peek and (early := judge(matrix.peek())) not in (Values.COUNTS, Values.ZERO):
        return early, None
    expression = matrix.load()
    if not all(expression.values.shape):
        raise InputError(f"{matrix.place} is empty: it has no {'genes' if expression.values.shape[0] else 'cells'}.")
    verdict = _judge_matrix(expression.values, asked_for)
    return verdict, expression if verdict is Values.COUNTS else None


def _as_counts(matrix: Matrix, expression: Expression, passed_over: list[str]) -> Choice:
    return Choice(matrix, expression._replace(values=to_integers(expression.values)), False, passed_over)

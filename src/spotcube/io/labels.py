"""Labels that R or Spotless respelled, matched back to the user's own."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

import numpy as np
from anndata import AnnData

from spotcube.errors import UserError, listing
from spotcube.io import slots
from spotcube.io.datasets import label_shares
from spotcube.io.notes import add_note

_RESERVED_IN_R = frozenset(
    {"if", "else", "repeat", "while", "function", "for", "next", "break", "in", "TRUE", "FALSE", "NULL", "Inf", "NaN"}
    | {"NA", "NA_integer_", "NA_real_", "NA_character_", "NA_complex_"}
)


def r_name(text: str) -> str:
    """What R's `make.names` makes of `text`, as `data.frame` and `read.csv` do to column names."""
    prefix = "" if re.match(r"[^\W\d_]|\.(?!\d)", text) else "X"
    name = prefix + re.sub(r"[^\w.]", ".", text)
    return f"{name}." if name in _RESERVED_IN_R else name


def _stripped(text: str) -> str:
    return re.sub(r"[/ .&-]", "", text)


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split())


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text)


# From the mildest change to the harshest. Spotless strips `/ .` in all methods, and `&-` too in most.
_RESPELLINGS: tuple[Callable[[str], set[str]], ...] = (
    lambda text: {_tidy(text)},
    lambda text: {r_name(text)},
    lambda text: {re.sub(r"[/ .]", "", text), _stripped(text), _stripped(r_name(text)), _letters(text)},
)


def match_labels(labels: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """Each label's spelling in `known`, or else its own. Either side may be the respelled one."""
    matched = {label: label for label in labels}
    spellings = list(dict.fromkeys(known))
    free = [name for name in spellings if name not in matched]
    unsettled = {label: found for label in matched if label not in spellings and (found := _candidates(label, free))}
    while unsettled:
        # A label with one candidate takes it, which may leave another label only one.
        label = min(unsettled, key=lambda label: len(unsettled[label]))
        candidates = unsettled[label]
        if len(candidates) > 1:
            raise _ambiguous(label, candidates)
        if len(rivals := [other for other, theirs in unsettled.items() if theirs == candidates]) > 1:
            raise _ambiguous(candidates[0], rivals)
        matched[label] = unsettled.pop(label)[0]
        unsettled = {other: [name for name in theirs if name != matched[label]] for other, theirs in unsettled.items()}
    return matched


def _candidates(label: str, known: list[str]) -> list[str]:
    for respell in _RESPELLINGS:
        if same := [name for name in known if label in respell(name) or name in respell(label)]:
            return same
    # One side may be R's and the other Spotless': `CD14..Mono` and `CD14+Mono`. But `A+` is never `A-`.
    if same := [name for name in known if _could_be_one(label, name) or _could_be_one(name, label)]:
        return same
    return [name for name in known if _tidy(name).casefold() == _tidy(label).casefold()]


def _could_be_one(in_r: str, stripped: str) -> bool:
    """R wrote a dot for each sign, and Spotless may have kept that sign or not."""
    if in_r != r_name(in_r) or re.search(r"[/ .]", stripped):
        return False
    pattern = "".join(r"\W?" if letter == "." else re.escape(letter) for letter in in_r)
    return bool(re.fullmatch(re.sub(r"^X(?=[\d_\\])", "X?", pattern), stripped))


def _ambiguous(label: str, candidates: list[str]) -> UserError:
    choices = listing(f"'{name}'" for name in candidates)
    return UserError(f"The label '{label}' could stand for any of {choices}. Spell the labels alike in both files.")


def doubts_about_labels(labels: Collection[str]) -> list[str]:
    """Notes on labels that are allowed, but may not be what the user meant."""
    doubts = []
    if len(labels) and all(label.strip().isdigit() for label in labels):
        doubts.append(f"The labels are plain numbers ({listing(labels, 3)}). Check that they stand for cell types.")
    alike = defaultdict(list)
    for label in labels:
        alike[_tidy(label).casefold()].append(f"'{label}'")
    if twins := [" and ".join(spellings) for spellings in alike.values() if len(spellings) > 1]:
        doubts.append(f"Kept apart labels that differ only in letter case or spaces: {listing(twins, 5)}.")
    return doubts


def align_truth(slide: AnnData, types: Iterable[str]) -> None:
    """Respell the cell types of the slide's truth, if it has one, as `types` spells them."""
    if slots.CELL_TYPE_NAMES not in slide.uns:
        return
    matched = match_labels((str(name) for name in slide.uns[slots.CELL_TYPE_NAMES]), types)
    if changed := [f"'{old}' as '{new}'" for old, new in matched.items() if old != new]:
        slide.uns = {**slide.uns, slots.CELL_TYPE_NAMES: np.array(list(matched.values()), dtype=object)}
        label_shares(slide)
        add_note(slide, f"Matched the truth's labels to the reference's: {listing(changed, 3)}.")

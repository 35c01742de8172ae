"""Labels that R or Spotless respelled, matched back to the user's own."""

import re
from collections.abc import Callable, Iterable

import numpy as np
from anndata import AnnData

from spotcube.errors import UserError, listing
from spotcube.io import slots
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


# From the mildest change to the harshest. Spotless strips `/ .` in all methods, and `&-` too in most.
_RESPELLINGS: tuple[Callable[[str], str], ...] = (
    r_name,
    lambda text: re.sub(r"[/ .]", "", text),
    _stripped,
    lambda text: _stripped(r_name(text)),
    lambda text: re.sub(r"[\W_]", "", text),
)


def match_labels(labels: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """Each label's spelling in `known`, or else its own. Either side may be the respelled one."""
    matched = {label: label for label in labels}
    spellings = list(dict.fromkeys(known))
    free = [name for name in spellings if name not in matched]
    found = {label: _candidates(label, free) for label in matched if label not in spellings}
    for label, candidates in found.items():
        rivals = [other for other, theirs in found.items() if set(theirs) & set(candidates)]
        if len(candidates) > 1:
            raise _ambiguous(label, candidates)
        if len(rivals) > 1:
            raise _ambiguous(candidates[0], rivals)
        if candidates:
            matched[label] = candidates[0]
    return matched


def _candidates(label: str, known: list[str]) -> list[str]:
    for respell in _RESPELLINGS:
        if same := [name for name in known if respell(name) == label or respell(label) == name]:
            return same
    # Both sides may have been respelled, but `A+` is never `A-`.
    return [name for name in known if _is_respelled(name) and _is_respelled(label) and _same_letters(name, label)]


def _is_respelled(text: str) -> bool:
    return text in (r_name(text), _stripped(text))


def _same_letters(first: str, second: str) -> bool:
    return _stripped(r_name(first)) == _stripped(r_name(second))


def _ambiguous(label: str, candidates: list[str]) -> UserError:
    choices = listing(f"'{name}'" for name in candidates)
    return UserError(f"The label '{label}' could stand for any of {choices}. Spell the labels alike in both files.")


def align_truth(slide: AnnData, types: Iterable[str]) -> None:
    """Respell the cell types of the slide's truth, if it has one, as `types` spells them."""
    if slots.CELL_TYPE_NAMES not in slide.uns:
        return
    matched = match_labels((str(name) for name in slide.uns[slots.CELL_TYPE_NAMES]), types)
    if changed := [f"'{old}' as '{new}'" for old, new in matched.items() if old != new]:
        slide.uns = {**slide.uns, slots.CELL_TYPE_NAMES: np.array(list(matched.values()), dtype=object)}
        add_note(slide, f"Matched the truth's labels to the reference's: {listing(changed, 3)}.")

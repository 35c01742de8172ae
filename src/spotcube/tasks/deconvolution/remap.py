"""`remap_annot`: a coarser annotation to score at."""

from pathlib import Path

from spotcube.errors import UserError, listing
from spotcube.io.labels import match_labels
from spotcube.io.text_tables import open_table


def read_new_labels(path: Path, types: list[str]) -> dict[str, str]:
    """New labels by old, with the old ones spelt as `types` spells them. A type that is not listed keeps its label."""
    pairs = _read_pairs(path)
    spelling = match_labels(pairs, types)
    new_labels = {spelling[old]: new for old, new in pairs.items()}
    unknown = [old for old in new_labels if old not in types]
    unlisted = [label for label in types if label not in new_labels]
    # Either alone is harmless; together they are how a misspelt label shows.
    if unknown and unlisted:
        raise UserError(
            f"{path}: there is no cell type {listing(unknown, 4)}, and the file leaves out {listing(unlisted, 4)}. "
            "Correct the spelling, remove any header, or list every type."
        )
    # Merging into a type that stays as it is must not make a second type of another spelling.
    same_type = match_labels(set(new_labels.values()), unlisted)
    new_labels = {old: same_type[new] for old, new in new_labels.items()}
    if len({new_labels.get(label, label) for label in types}) < 2:
        raise UserError(f"{path}: it merges all types into one, which leaves nothing to score.")
    return new_labels


def _read_pairs(path: Path) -> dict[str, str]:
    with open_table(path) as table:
        rows = [[cell.strip() for cell in cells] for cells in [table.header, *(row.cells for row in table.rows)]]
    # R and pandas number the rows, and any column after the two is a note.
    is_numbered = len(rows[0]) > 2 and not rows[0][0] and all(row[0].isdigit() for row in rows[1:])
    pairs: dict[str, str] = {}
    for row in (row[1:3] if is_numbered else row[:2] for row in rows):
        if len(row) != 2 or not all(row):
            raise UserError(f"{path}: each row needs an old and a new label, but one has {row}.")
        if pairs.setdefault(row[0], row[1]) != row[1]:
            raise UserError(f"{path}: '{row[0]}' becomes both '{pairs[row[0]]}' and '{row[1]}'. Keep one.")
    return pairs

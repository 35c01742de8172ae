"""What was found in an input, and what was dropped from it and why. Notes are saved with the data."""

import json

from anndata import AnnData

from spotcube.io import slots


def add_note(data: AnnData, text: str) -> None:
    if text not in (existing := notes(data)):
        record = {**data.uns.get(slots.SPOTCUBE, {}), "notes": json.dumps([*existing, text])}
        # A new mapping, because objects made from one another may share theirs.
        data.uns = {**data.uns, slots.SPOTCUBE: record}


def notes(data: AnnData) -> list[str]:
    return json.loads(data.uns.get(slots.SPOTCUBE, {}).get("notes", "[]"))


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

"""Tissue options against the cell types that there are."""

from collections import Counter

import pandas as pd

from spotcube.errors import Mistakes, suggest
from spotcube.simulate.tissue.fields import pattern_groups
from spotcube.simulate.tissue.options import TissueOptions
from spotcube.simulate.tissue.tumours import stromal_types


def check_tissue(options: TissueOptions, types: pd.Index) -> None:
    mistakes = Mistakes()
    for name, label in options.named_labels():
        if label not in types:
            mistakes.add(f"tissue.{name}: there is no cell type '{label}'. {suggest(label, types)}")
    used = pd.Index([label for label, share in options.proportions.items() if share] or types)
    if options.kind == "random":
        _check_patterns(options, types, used, mistakes)
    if options.kind.endswith("tumour"):
        for label in _repeated([*options.tumour, *options.immune, *options.stroma]):
            mistakes.add(f"tissue: '{label}' is given more than one role. Keep it in one.")
        if not stromal_types(options, types):
            mistakes.add("tissue.stroma: every cell type is tumour or immune. Leave at least one for the stroma.")
    for number, layer in enumerate(options.layers):
        for filling in (layer, *layer.rings):
            if filling.purity < 1 and not filling.infiltration and used.isin(filling.type).all():
                mistakes.add(f"tissue.layers.{number}: no other type is left to fill it up. Give infiltration.")
    mistakes.raise_any()


def _check_patterns(options: TissueOptions, types: pd.Index, used: pd.Index, mistakes: Mistakes) -> None:
    groups = [*options.shared.items(), *options.subtypes.items()]
    named = [*(options.patterned or []), *(label for _, labels in groups for label in labels)]
    for label in _repeated(named):
        mistakes.add(f"tissue: '{label}' is named more than once in patterned, shared and subtypes. Keep one.")
    for label in named:
        if label in types and label not in used:
            mistakes.add(f"tissue.proportions: '{label}' has a pattern but no share. Give it one.")
    for name, labels in groups:
        if (name in types and name not in labels) or (name in options.shared and name in options.subtypes):
            mistakes.add(f"tissue: the group '{name}' has the name of another type or group. Rename it.")
    if options.intersperse and len(pattern_groups(options, used)) < 2:
        mistakes.add("tissue.intersperse needs two patterns or more: a lone one would fill the whole tissue.")


def _repeated(labels: list[str]) -> list[str]:
    return [label for label, times in Counter(labels).items() if times > 1]

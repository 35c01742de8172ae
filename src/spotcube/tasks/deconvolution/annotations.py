"""`remap_annot` and `expected.*`: what the user says of the cell types, checked and put in the reference's spelling."""

from typing import Any

from spotcube.errors import Mistakes, UserError, suggest
from spotcube.io.files import reading
from spotcube.io.labels import match_labels
from spotcube.io.shares import read_shares
from spotcube.tasks.base import Annotations
from spotcube.tasks.deconvolution.params import DeconvolutionParams, ExpectedOptions
from spotcube.tasks.deconvolution.remap import read_new_labels


def read_annotations(params: DeconvolutionParams, types: list[str], has_real_slides: bool) -> Annotations:
    if params.expected != ExpectedOptions() and not has_real_slides:
        raise UserError("expected: not used where every slide is simulated. Leave it out, or change the mode.")
    new_labels = read_new_labels(params.remap_annot, types) if params.remap_annot else {}
    scored = sorted({new_labels.get(label, label) for label in types})
    return Annotations(new_labels=new_labels, expected=_read_expectations(params.expected, scored))


def _read_expectations(expected: ExpectedOptions, types: list[str]) -> dict[str, Any]:
    """As plain values, for the results to keep. `types` are the labels that are scored."""
    mistakes = Mistakes()

    def spelt(labels: list[str], where: str) -> list[str]:
        matched = match_labels(labels, types)
        for label in matched.values():
            if label not in types:
                mistakes.add(f"{where}: the reference has no type '{label}'. {suggest(label, types)}")
        return [matched[label] for label in labels]

    found: dict[str, Any] = {}
    if expected.zones:
        zones = {zone: spelt(labels, f"expected.zones.{zone}") for zone, labels in expected.zones.items()}
        found |= {"zone_key": expected.zone_key, "zones": zones}
    if path := expected.composition:
        with reading(path):
            samples = read_shares(path)
        if samples.shape[1] < 2 or not ((samples >= 0).all(axis=None) and (samples.sum(axis=1) > 0).all()):
            raise UserError(
                f"{path}: needs a row for each sample and a column for each type, with numbers or shares of cells."
            )
        samples = samples.div(samples.sum(axis=1), axis=0).set_axis(spelt(list(samples.columns), str(path)), axis=1)
        found["composition"] = samples.to_dict("list")
    mistakes.raise_any()
    return found

"""`expected.*`: what is known of a real tissue, checked and put in the reference's spelling."""

from typing import Any

from spotcube.errors import Problems, UserError, suggest
from spotcube.io.files import reading
from spotcube.io.labels import match_labels
from spotcube.io.shares import read_shares
from spotcube.pipeline.analysis_params import ExpectedParams


def read_expectations(expected: ExpectedParams, types: list[str]) -> dict[str, Any]:
    """As plain values, for the results to keep. `types` are the labels that are scored."""
    problems = Problems()

    def spelt(labels: list[str], where: str) -> list[str]:
        matched = match_labels(labels, types)
        for label in matched.values():
            if label not in types:
                problems.add(f"{where}: the reference has no type '{label}'. {suggest(label, types)}")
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
    problems.raise_any()
    return found

"""The params of deconvolution, and among them what is known of a real tissue."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from spotcube.option_types import File, Text
from spotcube.options import Options


def _as_list(value: Any) -> Any:
    """Not split at commas, which labels may hold."""
    return value if isinstance(value, list) else [value]


class ExpectedOptions(Options):
    zone_key: Text = None
    """The slides' column of annotated zones."""
    zones: dict[str, Annotated[list[str], BeforeValidator(_as_list)]] = Field(default_factory=dict)
    """By zone, the cell type or types that belong there and in none of the other zones listed."""
    composition: File = None
    """A table of samples by cell types, with the numbers or shares of cells that the tissue is known to hold."""

    @model_validator(mode="after")
    def _zones_can_be_scored(self) -> Self:
        if bool(self.zone_key) != bool(self.zones):
            raise ValueError("zone_key and zones go together.")
        if self.zones and len({frozenset(labels) for labels in self.zones.values()}) < 2:
            raise ValueError("zones needs two zones that differ in their types; an empty list means none of them.")
        return self


class DeconvolutionParams(Options):
    remap_annot: File = None
    """A table of old and new labels. Truth and predictions are summed to the new ones when they are scored."""
    false_positive_rate: float = Field(0.05, gt=0, lt=0.5)
    """In the table of trust, the share of the spots without a type that its threshold may call present."""
    expected: ExpectedOptions = Field(default_factory=ExpectedOptions)

"""The params that say how a slide becomes a problem of domains."""

from pydantic import Field

from spotcube.limits import MOST_REGIONS
from spotcube.option_types import Text
from spotcube.options import CommaList, Options


class DomainsOptions(Options):
    annot: Text = None
    """The column of true domains in a slide or section. By default `region` or `domain`."""
    ignore: CommaList[str] = Field(["undetermined", "unassigned"])
    """Labels that are no domain. Methods get those spots, but they are not scored."""
    n_domains: int | None = Field(None, ge=2, le=MOST_REGIONS)
    """The number that every method is told to find. By default the true one."""


class DomainsParams(Options):
    domains: DomainsOptions = Field(default_factory=DomainsOptions)

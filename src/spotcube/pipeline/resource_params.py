"""The params that say where jobs run and what they may use. They never change a result."""

from pydantic import Field

from spotcube.options import Options


class ResourceParams(Options):
    max_cpus: int | None = Field(None, ge=1)
    """Most CPUs for one job; under `spotcube run`, for all jobs together. By default the machine's."""

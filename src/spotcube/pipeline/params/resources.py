"""The params that say where jobs run and what they may use. They never change a result.

Only the limits on CPUs, memory and time have a use under `spotcube run`. Nextflow needs them all before it can start
the plan, so nextflow.config repeats their defaults and modules/checks.nf checks their form.
"""

from pydantic import Field

from spotcube.methods.resources import Memory, Time
from spotcube.options import Options


class ResourceParams(Options):
    max_cpus: int | None = Field(None, ge=1, le=100_000)
    """Most CPUs for one job; under `spotcube run`, for all jobs together. By default the machine's."""
    start_memory: Memory | None = None
    """Nextflow: the least memory of a job's first attempt. By default its method's, or 4 GB. A retry gets 8 GB more."""
    max_memory: Memory | None = None
    """Most memory for one job, such as `64GB`; under `spotcube run`, the most that running methods may declare."""
    max_time: Time = "24h"
    """Most time for one job. A method that takes longer is stopped. `spotcube run` has no such limit by default."""
    max_retries: int = Field(3, ge=1, le=100)
    """Nextflow: how often a job that was killed or cancelled is tried again."""

    partition: str | None = None
    """SLURM: the partition. By default the cluster's."""
    account: str | None = None
    """SLURM: the account to charge."""
    cluster_options: str | None = None
    """SLURM: more options for every job, as in `--cluster_options='--qos=short'`."""
    gpu_partition: str | None = None
    """SLURM: the partition of jobs that use a GPU, if it is not `partition`."""
    gpu_options: str = "--gres=gpu:1"
    """SLURM: the options that ask for a GPU."""

    image_prefix: str | None = None
    """Containers: what goes before `spotcube-core` and the other images' names, such as a registry and a slash."""
    image_dir: str | None = None
    """Apptainer and Singularity: the folder of `.sif` files. By default the pipeline's `containers/sif`."""

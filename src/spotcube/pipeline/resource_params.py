"""The params that say where jobs run and what they may use. They never change a result.

Only `max_cpus` has a use under `spotcube run`. Nextflow needs the others before it can start the plan, so
nextflow.config repeats their defaults and modules/checks.nf checks their form.
"""

from pydantic import Field

from spotcube.options import Options


class ResourceParams(Options):
    max_cpus: int | None = Field(None, ge=1, le=100_000)
    """Most CPUs for one job; under `spotcube run`, for all jobs together. By default the machine's."""
    start_memory: str = "4 GB"
    """Nextflow: the memory of a job's first attempt. Each retry gets 8 GB more."""
    max_memory: str | None = None
    """Nextflow: most memory for one job, such as `64GB`."""
    max_time: str = "24h"
    """Nextflow: most time for one job. A method that takes longer is stopped, and reported as failed."""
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

#!/usr/bin/env bash
# Usage: activate.sh PREFIX COMMAND...
# Runs COMMAND in the conda environment at PREFIX. Unlike `conda run`, it needs no conda and no home, and writes nothing.

export CONDA_PREFIX="$1"
shift
export PATH="$CONDA_PREFIX/bin:$PATH"

# Keep the user's own Python and R libraries out.
unset PYTHONPATH PYTHONHOME VIRTUAL_ENV R_HOME R_LIBS
export PYTHONNOUSERSITE=1 R_LIBS_USER=NULL R_LIBS_SITE=NULL R_ENVIRON_USER=/dev/null R_PROFILE_USER=/dev/null

run_hooks() {
    for hook in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do
        # R's hook only rewrites its Java settings, inside an environment that other jobs are reading.
        if [[ -f "$hook" && "$hook" != */activate-r-base.sh ]]; then
            source "$hook"
        fi
    done
}
run_hooks >/dev/null </dev/null

exec "$@"

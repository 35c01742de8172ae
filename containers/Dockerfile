# Every image: one environment file, installed on top of PARENT. containers/build chooses both.
# An image holds no spotcube. The pipeline mounts its own code, so the two can never differ.
ARG BASE=debian:12-slim
ARG MICROMAMBA=mambaorg/micromamba:2.3.2
ARG PARENT=system

FROM ${MICROMAMBA} AS micromamba

FROM ${BASE} AS system
COPY --from=micromamba /bin/micromamba /usr/local/bin/micromamba
# Nextflow measures a task with ps.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates procps \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/*
# At the top level, where no folder of the user's is mounted over it.
ENV SPOTCUBE_PREFIX=/spotcube-environment LANG=C.UTF-8
ENV PATH=$SPOTCUBE_PREFIX/bin:$PATH
RUN mkdir -p $SPOTCUBE_PREFIX/conda-meta /spotcube-task && touch $SPOTCUBE_PREFIX/conda-meta/history

FROM ${PARENT}
# The CUDA version to build for, since the machine that builds may have no GPU. Empty for a CPU image.
ARG CUDA=
COPY environment.yml /tmp/
# Forgetting the parent's pins lets this file's own win where they differ.
RUN : >$SPOTCUBE_PREFIX/conda-meta/history \
    && CONDA_OVERRIDE_CUDA=$CUDA PIP_NO_DEPS=1 PIP_NO_CACHE_DIR=1 HOME=/tmp \
        micromamba install --yes --quiet --root-prefix /tmp/mamba --prefix $SPOTCUBE_PREFIX --file /tmp/environment.yml \
    && find /tmp -mindepth 1 -delete

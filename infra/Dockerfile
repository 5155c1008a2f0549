# For every node of a cluster. From the repository's root: docker build -f infra/Dockerfile .
# PyTorch's wheels bring CUDA's libraries, so a GPU node needs only its driver.
FROM python:3.14-slim

# Ray's launcher uses ssh and rsync, KubeRay's probes wget, and Triton a compiler.
RUN apt-get update \
    && apt-get install -y --no-install-recommends g++ openssh-client rsync wget \
    && rm -rf /var/lib/apt/lists/* \
    && pip install --no-cache-dir uv

# Into the system's Python, since Ray's launcher starts login shells, which reset PATH.
ENV UV_PROJECT_ENVIRONMENT=/usr/local \
    UV_NO_CACHE=1 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    RAY_USAGE_STATS_ENABLED=0 \
    MLFLOW_DISABLE_TELEMETRY=true

WORKDIR /opt/reelcap
COPY pyproject.toml uv.lock README.md ./
RUN uv sync --frozen --inexact --no-default-groups --group aws --no-install-project
COPY components components
COPY infra infra
COPY tuning tuning
COPY workflows workflows
COPY reelcap reelcap
RUN uv sync --frozen --inexact --no-default-groups --group aws --no-editable
WORKDIR /root

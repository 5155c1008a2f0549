"""The FAISS index of a corpus: exact when small, approximate when large."""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from components.base.lazy import lazy_imports

with lazy_imports():
    import faiss


MOST_EXACT = 200_000
MOST_MATCHES = 2048  # FAISS's limit on a GPU
_CELLS_SEARCHED = 64
_TRAINING_VECTORS_PER_CELL = 64


def build_index(vectors: NDArray[np.float32]) -> Any:
    """Indexes (sentences, width) unit vectors, whose inner product is a cosine."""
    count, width = vectors.shape
    if count <= MOST_EXACT:
        index: Any = faiss.IndexFlatIP(width)
    else:
        index = faiss.index_factory(
            width, f"IVF{math.isqrt(count)},SQ8", faiss.METRIC_INNER_PRODUCT
        )
        index.cp.max_points_per_centroid = _TRAINING_VECTORS_PER_CELL
        index.cp.min_points_per_centroid = 1  # or it prints a warning
        index.train(vectors)
        index.nprobe = _CELLS_SEARCHED
    index.add(vectors)
    return index


def on_best_device(index: Any) -> Any:
    if not (torch.cuda.is_available() and faiss.get_num_gpus()):
        return index
    gpu: Any = faiss
    resources = gpu.StandardGpuResources()
    resources.setTempMemory(2**28)  # it would otherwise keep 1.5 GB from training
    return gpu.index_cpu_to_gpu(resources, torch.cuda.current_device(), index)

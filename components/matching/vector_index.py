"""Finding the vectors nearest to a query with FAISS: exactly among few, roughly among many."""

import math
from typing import Any

import faiss
import torch
from torch import Tensor

MOST_EXACT = 50_000
_TRAINING_VECTORS, _VECTORS_PER_CHUNK = 4096, 16_384
_VALUES_PER_CODE = 4


class VectorIndex:
    """A large one scans a short code of every vector.

    It has no clusters, since a text lies far from all pictures, and would pick the wrong ones.
    """

    def __init__(self, vectors: Tensor) -> None:
        count, width = vectors.shape
        self._index: Any = faiss.IndexFlatIP(width)
        if count > MOST_EXACT:
            codes = width // math.gcd(width, _VALUES_PER_CODE)
            self._index = faiss.IndexPQFastScan(width, codes, 4, faiss.METRIC_INNER_PRODUCT)
            self._index.train(vectors[:: count // _TRAINING_VECTORS].float().numpy())
        for chunk in vectors.split(_VECTORS_PER_CHUNK):
            self._index.add(chunk.float().numpy())

    def nearest(self, queries: Tensor, count: int) -> Tensor:
        """Takes (queries, width), and returns the rows of the `count` nearest to each, at most."""
        _, rows = self._index.search(queries.numpy(), min(count, self._index.ntotal))
        return torch.from_numpy(rows).clamp(min=0)

"""Attention in bf16, for a CPU with AVX-512's bf16 instructions and no AMX.

There PyTorch's own runs at the speed of fp32, and takes half of a vision tower's time at 1,024
patches. Each lane holds one query, so the softmax needs no sum across lanes, and a lane's scores
stay in the cache between the two products.
"""

import math
from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from components.hardware.compiled import cached_kernel, inlined
from components.int8 import lanes as v
from components.int8.kernels import Floats
from components.int8.lanes import LANES

HEAD_WIDTH = 2 * LANES  # one vector of pairs
_TILE = 8  # keys, or columns of the values, whose sums stay in registers
_ROUNDING = 1.5 * 2**23  # adding it leaves the nearest integer in the lowest bits


def attention(query: Tensor, key: Tensor, value: Tensor, scale: float | None = None) -> Tensor:
    """Takes and returns (batch, heads, tokens, `HEAD_WIDTH`) in fp32, with no mask."""
    by_token = [part.transpose(1, 2).contiguous() for part in (query, key, value)]
    result, (batch, heads, queries, _) = torch.empty_like(by_token[0]), query.shape
    q, k, values, out = (part.view(-1).numpy() for part in (*by_token, result))
    factor = (scale or HEAD_WIDTH**-0.5) * math.log2(math.e)
    _attend(q, k, values, out, (batch, heads, queries, key.shape[2]), factor)
    return result.transpose(1, 2)


@cached_kernel(parallel=True)
def _attend(
    query: Floats, key: Floats, value: Floats, result: Floats, shape: Any, factor: float
) -> None:
    batch, heads, queries, keys = shape
    padded, stride = -(-keys // _TILE) * _TILE, heads * HEAD_WIDTH
    for piece in prange(batch * heads):
        row, head = np.int64(piece) // heads, np.int64(piece) % heads * HEAD_WIDTH
        key_pairs = np.zeros(padded * LANES, np.float32)
        value_pairs = np.zeros(padded * LANES, np.float32)
        _pair_columns(key, row * keys * stride + head, stride, keys, key_pairs)
        _pair_rows(value, row * keys * stride + head, stride, keys, value_pairs)
        scores = np.empty(padded * LANES, np.float32)
        rows, columns = np.zeros(LANES * LANES, np.float32), np.empty(2 * LANES * LANES, np.float32)
        for top in range(0, queries, LANES):
            start, count = (row * queries + top) * stride + head, min(LANES, queries - top)
            _pair_columns(query, start, stride, count, rows)
            _transpose(rows, 0, columns)
            for first in range(0, padded, _TILE):
                _tile(columns, LANES, key_pairs, first * LANES, (1, LANES), scores, first * LANES)
            inverse = v.constant(1.0) / _to_paired_weights(scores, keys, factor)
            for first in range(0, HEAD_WIDTH, _TILE):
                steps = (keys + 1) // 2
                _tile(scores, steps, value_pairs, first, (HEAD_WIDTH, 1), columns, first * LANES)
            for at in range(0, HEAD_WIDTH * LANES, LANES):
                v.store(columns, at, v.load(columns, at) * inverse)
            for half in range(2):
                _transpose(columns, half * LANES * LANES, rows)
                for n in range(count):
                    v.store(result, start + n * stride + half * LANES, v.load(rows, n * LANES))


@inlined
def _pair_columns(source: Floats, start: int, stride: int, rows: int, pairs: Floats) -> None:
    for row in range(rows):
        at = start + row * stride
        v.store(pairs, row * LANES, v.bf16_pairs(v.load(source, at), v.load(source, at + LANES)))


@inlined
def _pair_rows(source: Floats, start: int, stride: int, rows: int, pairs: Floats) -> None:
    for row in range(0, rows, 2):
        for column in range(0, HEAD_WIDTH, LANES):
            at = start + row * stride + column
            second = v.load(source, at + stride) if row + 1 < rows else v.constant(0.0)
            v.store(pairs, row * LANES + column, v.bf16_pairs(v.load(source, at), second))


@inlined
def _transpose(source: Floats, start: int, target: Floats) -> None:
    for row in range(0, LANES, 8):
        for column in range(0, LANES, 8):
            v.transpose(source, start + row * LANES + column, LANES, target, column * LANES + row)


@inlined
def _tile(
    vectors: Floats, steps: int, pairs: Floats, at: int, strides: Any, sums: Floats, to: int
) -> None:
    """Stores `_TILE` vectors, each a sum over the steps of a vector times one of the pairs."""
    along, across = strides
    a = b = c = d = e = f = g = h = v.constant(0.0)
    for step in range(steps):
        vector = v.load(vectors, step * LANES)
        a = v.add_pair_products(a, vector, v.repeat(pairs, at))
        b = v.add_pair_products(b, vector, v.repeat(pairs, at + across))
        c = v.add_pair_products(c, vector, v.repeat(pairs, at + 2 * across))
        d = v.add_pair_products(d, vector, v.repeat(pairs, at + 3 * across))
        e = v.add_pair_products(e, vector, v.repeat(pairs, at + 4 * across))
        f = v.add_pair_products(f, vector, v.repeat(pairs, at + 5 * across))
        g = v.add_pair_products(g, vector, v.repeat(pairs, at + 6 * across))
        h = v.add_pair_products(h, vector, v.repeat(pairs, at + 7 * across))
        at += along
    for n, total in enumerate((a, b, c, d, e, f, g, h)):
        v.store(sums, to + n * LANES, total)


@inlined
def _to_paired_weights(scores: Floats, keys: int, factor: float) -> Any:
    """Replaces the scores by their softmax's numerators, two keys a vector. Returns their sum."""
    highest, total = v.load(scores, 0), v.constant(0.0)
    for n in range(1, keys):
        highest = v.larger(highest, v.load(scores, n * LANES))
    for n in range(0, keys, 2):
        first = _power_of_two((v.load(scores, n * LANES) - highest) * v.constant(factor))
        second = _power_of_two((v.load(scores, (n + 1) * LANES) - highest) * v.constant(factor))
        second = second if n + 1 < keys else v.constant(0.0)
        total = total + (first + second)
        v.store(scores, n // 2 * LANES, v.bf16_pairs(first, second))
    return total


@inlined
def _power_of_two(exponent: Any) -> Any:
    """It is right to 0.01%, which is finer than bf16, for exponents of at most 0."""
    exponent = v.larger(v.constant(-100.0), exponent)
    rounded = exponent + v.constant(_ROUNDING)
    rest = exponent - (rounded - v.constant(_ROUNDING))
    series = v.constant(0.2426111) + rest * v.constant(0.0551717)
    return v.doubled(v.constant(0.9999281) + rest * (v.constant(0.693261) + rest * series), rounded)

"""Packing a matrix's rows into bytes, and multiplying two packed matrices.

A row is cut into blocks of 64. Each is turned by a Hadamard matrix, which spreads any outlier over
the block and leaves dot products as they were, and is then rounded on a scale of its own.

Without VNNI, products are summed in 16 bits, which takes half the instructions of 32. A block
makes two such sums, of 32 products each. Its scale bounds the length of both halves, so by
Cauchy–Schwarz neither sum can overflow, whatever the matrices hold. VNNI needs no such bound, but
keeps it, so that both give the same result.
"""

from typing import Any

import numpy as np
from numba import prange
from numpy.typing import NDArray

from components.hardware.compiled import cached_kernel, inlined
from components.int8 import lanes as v
from components.int8.lanes import LANES

BLOCK = 64
_QUADS = BLOCK // 4
# A block of LANES rows: a vector for each four bytes, one of scales, and one that starts the sums.
_SCALES, _STARTS, RECORD = _QUADS * LANES, (_QUADS + 1) * LANES, (_QUADS + 2) * LANES
# The largest byte, and the longest half before rounding adds up to √32 / 2. Two products, of a
# left byte plus 128 and a right one, must fit 16 bits, and so must the two lengths' product.
_LEFT_LIMITS, _RIGHT_LIMITS = (127.0, 218.0), (63.0, 145.0)
_LEAST_SCALE = 1e-19  # below it, squares underflow
_ROWS, _COLUMNS = 64, 256  # of the result, in one piece of work
_TILE_ROWS = LANES // 4  # whose sums fill half of the registers
_PANELS = 8  # packed together, so that a transposed matrix is read in whole runs

Floats = NDArray[np.float32]  # flat

_kernel = cached_kernel(parallel=True)


@inlined
def _gather(
    values: Floats, start: int, strides: tuple[int, int], rows: int, depth: int, block: Floats
) -> None:
    """block[k, row], with zeros past the matrix's edges."""
    across, along = strides
    if rows >= LANES and depth >= BLOCK and along == 1:
        for row in range(0, LANES, 8):
            for k in range(0, BLOCK, 8):
                v.transpose(values, start + row * across + k, across, block, k * LANES + row)
        return
    for k in range(BLOCK):
        if k < depth and rows >= LANES and across == 1:
            v.store(block, k * LANES, v.load(values, start + k * along))
            continue
        v.store(block, k * LANES, v.constant(0.0))
        for row in range(min(rows, LANES) if k < depth else 0):
            block[k * LANES + row] = values[start + row * across + k * along]


@inlined
def _hadamard_of_eight(x: Any, block: Floats, at: int, step: int) -> None:
    a = x[0] + x[1], x[0] - x[1], x[2] + x[3], x[2] - x[3]
    b = x[4] + x[5], x[4] - x[5], x[6] + x[7], x[6] - x[7]
    a = a[0] + a[2], a[1] + a[3], a[0] - a[2], a[1] - a[3]
    b = b[0] + b[2], b[1] + b[3], b[0] - b[2], b[1] - b[3]
    for n in range(4):
        v.store(block, at + n * step, a[n] + b[n])
        v.store(block, at + (n + 4) * step, a[n] - b[n])


@inlined
def _turn(block: Floats, factors: Floats, first: int) -> None:
    def scaled(k: int) -> Any:
        return v.load(block, k * LANES) * v.repeat(factors, first + k)

    def plain(k: int) -> Any:
        return v.load(block, k * LANES)

    for k in range(0, BLOCK, 8):
        _hadamard_of_eight((
            scaled(k), scaled(k + 1), scaled(k + 2), scaled(k + 3),
            scaled(k + 4), scaled(k + 5), scaled(k + 6), scaled(k + 7),
        ), block, k * LANES, LANES)  # fmt: skip
    for k in range(8):
        _hadamard_of_eight((
            plain(k), plain(k + 8), plain(k + 16), plain(k + 24),
            plain(k + 32), plain(k + 40), plain(k + 48), plain(k + 56),
        ), block, k * LANES, 8 * LANES)  # fmt: skip


@inlined
def _round(block: Floats, is_left: bool, packed: Floats, to: int) -> None:
    def quad(n: int) -> Any:
        at = 4 * n * LANES
        return (
            v.load(block, at), v.load(block, at + LANES),
            v.load(block, at + 2 * LANES), v.load(block, at + 3 * LANES),
        )  # fmt: skip

    peak = first = second = sums = zero = v.constant(0.0)
    for n in range(_QUADS):
        a, b, c, d = quad(n)
        highest = v.larger(v.magnitude(a), v.magnitude(b)), v.larger(v.magnitude(c), v.magnitude(d))
        peak = v.larger(peak, v.larger(highest[0], highest[1]))
        first, second = first + (a * a + b * b), second + (c * c + d * d)
    largest, longest = _LEFT_LIMITS if is_left else _RIGHT_LIMITS
    length = v.root(v.larger(first, second))  # last, so that a NaN reaches the scale
    scale = v.larger(peak / v.constant(largest), length / v.constant(longest))
    scale = v.larger(v.constant(_LEAST_SCALE), scale)
    inverse = v.constant(1.0) / scale
    for n in range(_QUADS):
        a, b, c, d = quad(n)
        rounded = v.to_bytes(a * inverse, b * inverse, c * inverse, d * inverse)
        v.store(packed, to + n * LANES, v.unsigned(rounded) if is_left else rounded)
        sums = v.add_products(sums, v.unsigned(zero), rounded)
    v.store(packed, to + _SCALES, scale)
    v.store(packed, to + _STARTS, v.negated_sums(sums))  # which cancels the left's 128


@_kernel
def pack(
    values: Floats,
    shape: tuple[int, int],
    strides: tuple[int, int],
    factors: Floats,
    is_left: bool,
    packed: Floats,
) -> None:
    """Fills a record for each block. There is a factor for each column, up to a whole block."""
    (rows, depth), (across, along), blocks = shape, strides, len(factors) // BLOCK
    run = _PANELS * LANES if across == 1 else LANES
    for piece in prange(-(-rows // run)):
        block, top = np.empty(BLOCK * LANES, np.float32), int(np.int64(piece)) * run
        for k in range(0, depth, BLOCK):
            for row in range(top, min(top + run, rows), LANES):
                start = row * across + k * along
                _gather(values, start, (across, along), rows - row, depth - k, block)
                _turn(block, factors, k)
                _round(block, is_left, packed, (row // LANES * blocks + k // BLOCK) * RECORD)


@inlined
def _add_products(sums: Any, left: Floats, at: int, columns: Any) -> Any:
    return (
        v.add_products(sums[0], v.repeat(left, at), columns),
        v.add_products(sums[1], v.repeat(left, at + 1), columns),
        v.add_products(sums[2], v.repeat(left, at + 2), columns),
        v.add_products(sums[3], v.repeat(left, at + 3), columns),
    )


@inlined
def _add_scaled(totals: Any, sums: Any, left: Floats, at: int, scales: Any) -> Any:
    return (
        totals[0] + v.total_of_sums(sums[0]) * scales * v.repeat(left, at),
        totals[1] + v.total_of_sums(sums[1]) * scales * v.repeat(left, at + 1),
        totals[2] + v.total_of_sums(sums[2]) * scales * v.repeat(left, at + 2),
        totals[3] + v.total_of_sums(sums[3]) * scales * v.repeat(left, at + 3),
    )


@inlined
def _tile(left: Floats, at: int, right: Floats, to: int, blocks: int, bias: Any) -> Any:
    """Returns eight rows of the result, a vector wide, of which `_TILE_ROWS` are computed."""
    upper = lower = bias, bias, bias, bias
    for _ in range(blocks):
        start = v.load(right, to + _STARTS)
        upper_sums = lower_sums = start, start, start, start
        for n in range(0, _SCALES, LANES):
            columns = v.load(right, to + n)
            upper_sums = _add_products(upper_sums, left, at + n, columns)
            if _TILE_ROWS > 4:
                lower_sums = _add_products(lower_sums, left, at + n + 4, columns)
        scales = v.load(right, to + _SCALES)
        upper = _add_scaled(upper, upper_sums, left, at + _SCALES, scales)
        if _TILE_ROWS > 4:
            lower = _add_scaled(lower, lower_sums, left, at + _SCALES + 4, scales)
        at, to = at + RECORD, to + RECORD
    return upper + lower


@_kernel
def multiply(left: Floats, right: Floats, bias: Floats, blocks: int, result: Any) -> None:
    """Sets result[i, j] to left[i]·right[j] + bias[j]. The bias is padded to a whole vector."""
    rows, columns = result.shape
    out, across = result.reshape(-1), -(-columns // _COLUMNS)
    for piece in prange(-(-rows // _ROWS) * across):
        top, first = np.int64(piece) // across * _ROWS, np.int64(piece) % across * _COLUMNS
        edge = np.empty(LANES, np.float32)
        for column in range(first, min(first + _COLUMNS, columns), LANES):
            to = column // LANES * blocks * RECORD
            for row in range(top, min(top + _ROWS, rows), _TILE_ROWS):
                at = row // LANES * blocks * RECORD + row % LANES
                tile = _tile(left, at, right, to, blocks, v.load(bias, column))
                for n in range(min(_TILE_ROWS, rows - row)):
                    start = (row + n) * columns + column
                    if column + LANES <= columns:
                        v.store(out, start, tile[n])
                        continue
                    v.store(edge, 0, tile[n])
                    for place in range(columns - column):
                        out[start + place] = edge[place]

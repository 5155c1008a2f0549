"""MS-SSIM (Wang et al., 2003) on luma, at one working size.

Many frames are scored against one reference, whose local means and variances are computed
once. The other frame's are never stored: each band of rows is blurred down, blurred across and
summed while it is in the L1 cache. The five scales lie one under another with one constant row
stride, and offsets are unsigned, which lets LLVM vectorise every inner loop.
"""

from typing import Any

import numpy as np
from numba import njit, uint64
from numpy.typing import NDArray

from components.hardware.compiled import cached_kernel

WIDTH, HEIGHT = 240, 176  # five scales need both sides over 160

Luma = NDArray[np.uint8]  # (HEIGHT, WIDTH)
Floats = NDArray[np.float32]

_EXPONENTS = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333)
_SCALES = len(_EXPONENTS)
_TOP_ROWS = tuple(sum(HEIGHT >> s for s in range(scale)) for scale in range(_SCALES + 1))
_MARGIN = 10  # an 11-tap window, without padding
_ROWS = 4  # blurred together, so that they share their loads
_BAND = _ROWS * WIDTH
_gaussian = np.exp(-(np.arange(-5, 6) ** 2) / (2 * 1.5**2))
_G0, _G1, _G2, _G3, _G4, _G5 = (_gaussian / _gaussian.sum()).astype(np.float32)[:6]
_C1, _C2 = np.float32((0.01 * 255) ** 2), np.float32((0.03 * 255) ** 2)
_TWO, _QUARTER = np.float32(2), np.float32(0.25)
_MIDDLE = np.float32(128)  # pixels are centred, so that float32 variances keep their digits

_kernel = cached_kernel(nogil=True, fastmath=True)
_inlined = njit(fastmath=True, error_model="numpy", forceinline=True)


class Reference:
    """A frame that others are scored against. Not to be shared between threads."""

    def __init__(self, luma: Luma) -> None:
        size = (_TOP_ROWS[-1] + _ROWS) * WIDTH
        self._pixels, self._means, self._variances, self._other = (_aligned(size) for _ in range(4))
        self._bands, self._floors = _aligned(3 * _BAND + WIDTH), np.zeros(HEIGHT)
        self.become(luma)

    def become(self, luma: Luma) -> None:
        _build_pyramid(_checked(luma), self._pixels)
        _describe(self._pixels, self._means, self._variances, self._floors, self._bands)

    def similarity(self, luma: Luma) -> float:
        return self._score(luma, enough=2.0)

    def resembles(self, luma: Luma, threshold: float) -> bool:
        """Returns whether the similarity reaches the threshold.

        It stops as soon as that is certain.
        """
        return self._score(luma, threshold) >= threshold

    def _score(self, luma: Luma, enough: float) -> float:
        arrays = self._pixels, self._means, self._variances, self._floors
        return float(_score(*arrays, _checked(luma), self._other, self._bands, enough))


def _checked(luma: Luma) -> Luma:
    if luma.shape != (HEIGHT, WIDTH):
        raise ValueError(f"expected luma of shape {(HEIGHT, WIDTH)}, got {luma.shape}")
    return np.ascontiguousarray(luma)


def _aligned(count: int) -> Floats:
    """Zeros that start on a cache line: a vector load that straddles two costs double."""
    spare = np.zeros(count + 16, np.float32)
    skip = -spare.ctypes.data % 64 // 4
    return spare[skip : skip + count]


@_inlined
def _weigh(v: Any) -> Any:
    """The Gaussian window over a tuple of 11 values."""
    outer = _G0 * (v[0] + v[10]) + _G1 * (v[1] + v[9]) + _G2 * (v[2] + v[8])
    return outer + _G3 * (v[3] + v[7]) + _G4 * (v[4] + v[6]) + _G5 * v[5]


@_inlined
def _across(band: Floats, at: int) -> Any:
    def tap(n: int) -> Any:
        return band[uint64(at + n)]

    return _weigh((
        tap(0), tap(1), tap(2), tap(3), tap(4), tap(5), tap(6), tap(7), tap(8), tap(9), tap(10),
    ))  # fmt: skip


@_inlined
def _down(a: Floats, b: Floats, times_b: bool, top: int, width: int, out: Floats, to: int) -> None:
    """Blurs `a`, or `a * b`, vertically, for `_ROWS` rows from offset `top`."""
    for column in range(width):

        def tap(n: int) -> Any:
            at = uint64(top + column + n * WIDTH)  # noqa: B023
            return a[at] * b[at] if times_b else a[at]

        v = (
            tap(0), tap(1), tap(2), tap(3), tap(4), tap(5), tap(6),
            tap(7), tap(8), tap(9), tap(10), tap(11), tap(12), tap(13),
        )  # fmt: skip
        out[uint64(to + column)] = _weigh(v[0:11])
        out[uint64(to + column + WIDTH)] = _weigh(v[1:12])
        out[uint64(to + column + 2 * WIDTH)] = _weigh(v[2:13])
        out[uint64(to + column + 3 * WIDTH)] = _weigh(v[3:14])


@_inlined
def _whole_vectors(count: int) -> int:
    return (count + 7) // 8 * 8


@_inlined
def _total(values: Floats, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += values[i]
    return total


@_kernel
def _build_pyramid(luma: Luma, pixels: Floats) -> None:
    flat = luma.reshape(-1)
    for i in range(WIDTH * HEIGHT):
        pixels[i] = np.float32(flat[i]) - _MIDDLE
    for scale in range(1, _SCALES):
        for row in range(HEIGHT >> scale):
            source = pixels[(_TOP_ROWS[scale - 1] + 2 * row) * WIDTH :]
            out = pixels[(_TOP_ROWS[scale] + row) * WIDTH :]
            for column in range(WIDTH >> scale):
                above = source[uint64(2 * column)] + source[uint64(2 * column + 1)]
                below = source[uint64(2 * column + WIDTH)] + source[uint64(2 * column + WIDTH + 1)]
                out[column] = _QUARTER * (above + below)


@_kernel
def _describe(
    x: Floats, means: Floats, variances: Floats, floors: NDArray[np.float64], bands: Floats
) -> None:
    """floors[row]: the least that the finest scale's terms can sum to, from that row on."""
    for top in range(0, (_TOP_ROWS[-1] - _MARGIN) * WIDTH, _BAND):
        _down(x, x, False, top, WIDTH, bands, 0)
        _down(x, x, True, top, WIDTH, bands, _BAND)
        for i in range(_BAND):
            mean = _across(bands, i)
            means[uint64(top + i)] = mean
            variances[uint64(top + i)] = _across(bands, _BAND + i) - mean * mean
    for row in range(HEIGHT - _MARGIN - 1, -1, -1):
        for column in range(WIDTH):  # whatever y is, a term is at least −σx² / (σx² + C2)
            variance = variances[uint64(row * WIDTH + column)]
            bands[column] = variance / (variance + _C2)
        floors[row] = floors[row + 1] - _total(bands, WIDTH - _MARGIN)


@_kernel
def _score(
    x: Floats,
    x_means: Floats,
    x_variances: Floats,
    floors: NDArray[np.float64],
    luma: Luma,
    y: Floats,
    bands: Floats,
    enough: float,
) -> float:
    """The similarity, or `enough` once it is sure to be at least that."""
    _build_pyramid(luma, y)
    score = 1.0
    sums = np.empty(WIDTH, np.float32)  # of each column's terms
    for scale in range(_SCALES - 1, -1, -1):
        rows, columns = (HEIGHT >> scale) - _MARGIN, (WIDTH >> scale) - _MARGIN
        width = _whole_vectors(WIDTH >> scale)
        # The finest scale is three quarters of the work, and its exponent is tiny.
        may_stop = scale == 0 and enough < score
        needed = (enough / score) ** (1 / _EXPONENTS[0]) * rows * columns if may_stop else 0.0
        sums[:] = 0
        for first_row in range(0, rows, _ROWS):
            if may_stop and _total(sums, columns) + floors[first_row] > needed:
                return enough
            top = (_TOP_ROWS[scale] + first_row) * WIDTH
            _down(y, y, False, top, width, bands, 0)
            _down(y, y, True, top, width, bands, _BAND)
            _down(x, y, True, top, width, bands, 2 * _BAND)
            for row in range(min(_ROWS, rows - first_row)):
                for column in range(_whole_vectors(columns)):
                    i = row * WIDTH + column
                    x_mean, y_mean = x_means[uint64(top + i)], _across(bands, i)
                    y_variance = _across(bands, _BAND + i) - y_mean * y_mean
                    covariance = _across(bands, 2 * _BAND + i) - x_mean * y_mean
                    variances = x_variances[uint64(top + i)] + y_variance
                    term = (_TWO * covariance + _C2) / (variances + _C2)
                    if scale == _SCALES - 1:  # luminance counts at the coarsest scale only
                        a, b = x_mean + _MIDDLE, y_mean + _MIDDLE
                        term *= (_TWO * a * b + _C1) / (a * a + b * b + _C1)
                    sums[column] += term
        mean = _total(sums, columns) / (rows * columns)
        score *= max(mean, 0.0) ** _EXPONENTS[scale]
    return score

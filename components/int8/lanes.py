"""A vector of two registers for numba, whose own vectoriser won't emit 8-bit multiplication.

Its type is always floats, and the integer operations reinterpret the bits. Offsets are in
floats, into a flat float32 array, and are not checked.

With AVX-512's VNNI, a lane's products make one 32-bit sum. Without it they make two of 16 bits.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from components.hardware.devices import cpu_has

_VNNI = cpu_has("avx512_vnni")
_WIDE = cpu_has("avx512_bw")
LANES = 32 if _WIDE else 16
_BYTE_PAIRS = "avx512.pmaddubs.w.512" if _WIDE else "avx2.pmadd.ub.sw"
_SHORT_PAIRS = "avx512.pmaddw.d.512" if _WIDE else "avx2.pmadd.wd"

_INT = ir.IntType(32)
_FLOATS, _EIGHT = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.FloatType(), 8)
_INTS, _SHORTS, _BYTES = (ir.VectorType(ir.IntType(32 // n), n * LANES) for n in (1, 2, 4))
_SUMS = _INTS if _VNNI else _SHORTS


class _Bf16(ir.Type):  # type: ignore[misc]
    """LLVM has this type, and llvmlite has no name for it."""

    def _to_string(self) -> str:
        return "bfloat"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Bf16)

    __hash__ = ir.Type.__hash__


_BF16 = _Bf16()


class _Lanes(types.Type):
    pass


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)  # type: ignore[no-untyped-call]


_VECTOR = _Lanes("Lanes")


def _operation(result: Any = _VECTOR) -> Callable[[Callable[..., Any]], Any]:
    """Makes `emit(builder, *values)` callable from numba. An array comes as its address."""

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            pairs = zip(signature.args[0], cgutils.unpack_tuple(builder, packed[0]), strict=True)
            values = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in pairs
            ]
            made = emit(builder, *values)
            return builder.bitcast(made, _FLOATS) if made else context.get_dummy_value()

        @intrinsic
        def call(_: Any, *arguments: Any) -> Any:
            return result(types.StarArgTuple.from_types(arguments)), generate

        return call

    return define


def _place(builder: Any, array: Any, offset: Any, kind: Any = _FLOATS) -> Any:
    return builder.bitcast(builder.gep(array, [offset]), kind.as_pointer())


def _shuffled(builder: Any, first: Any, second: Any, order: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT, len(order))(list(order)))


def _splat(builder: Any, value: Any) -> Any:
    one = builder.insert_element(_FLOATS(None), value, _INT(0))
    return _shuffled(builder, one, one, [0] * LANES)


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _by_halves(builder: Any, name: str, given: Any, made: Any, *values: Any) -> Any:
    """An x86 instruction, on each of the two registers."""
    whole, count = [builder.bitcast(value, given) for value in values], given.count // 2
    halves = [
        _call(
            builder,
            f"llvm.x86.{name}",
            ir.VectorType(made.element, made.count // 2),
            *(_shuffled(builder, part, part, range(start, start + count)) for part in whole),
        )
        for start in (0, count)
    ]
    return _shuffled(builder, halves[0], halves[1], range(made.count))


@_operation()
def load(builder: Any, array: Any, offset: Any) -> Any:
    return builder.load(_place(builder, array, offset), align=4)


@_operation(types.void)
def store(builder: Any, array: Any, offset: Any, vector: Any) -> None:
    builder.store(vector, _place(builder, array, offset), align=4)


@_operation()
def repeat(builder: Any, array: Any, offset: Any) -> Any:
    """Puts one float of the array in every lane."""
    return _splat(builder, builder.load(builder.gep(array, [offset])))


@_operation()
def constant(builder: Any, number: Any) -> Any:
    """Puts a float64 in every lane."""
    return _splat(builder, builder.fptrunc(number, ir.FloatType()))


@_operation()
def larger(builder: Any, first: Any, second: Any) -> Any:
    """Returns the larger, or the second where either is not a number."""
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


@_operation()
def magnitude(builder: Any, vector: Any) -> Any:
    return _call(builder, f"llvm.fabs.v{LANES}f32", _FLOATS, vector)


@_operation()
def root(builder: Any, vector: Any) -> Any:
    return _call(builder, f"llvm.sqrt.v{LANES}f32", _FLOATS, vector)


@_operation(types.void)
def transpose(builder: Any, source: Any, start: Any, stride: Any, target: Any, to: Any) -> None:
    """Eight rows of eight, `stride` apart, become eight columns, a vector apart."""
    starts = (builder.add(start, builder.mul(stride, stride.type(row))) for row in range(8))
    rows = [builder.load(_place(builder, source, start, _EIGHT), align=4) for start in starts]
    for bit in (4, 2, 1):  # swaps that bit of the row's number with the column's
        low = [8 + column - bit if column & bit else column for column in range(8)]
        orders = low, [place + bit for place in low]
        rows = [
            _shuffled(builder, rows[row & ~bit], rows[row | bit], orders[bool(row & bit)])
            for row in range(8)
        ]
    for row, vector in enumerate(rows):
        place = _place(builder, target, builder.add(to, to.type(row * LANES)), _EIGHT)
        builder.store(vector, place, align=4)


@_operation()
def to_bytes(builder: Any, *four: Any) -> Any:
    """Rounds each lane's four values to signed bytes."""
    joined = _INTS(None)
    for place, vector in enumerate(four):
        # The addition leaves the nearest integer in the lowest bits.
        whole = builder.bitcast(builder.fadd(vector, _FLOATS([1.5 * 2**23] * LANES)), _INTS)
        byte = builder.and_(whole, _INTS([255] * LANES))
        joined = builder.or_(joined, builder.shl(byte, _INTS([8 * place] * LANES)))
    return joined


@_operation()
def unsigned(builder: Any, signed: Any) -> Any:
    """Adds 128 to each byte."""
    return builder.xor(builder.bitcast(signed, _BYTES), _BYTES([-128] * _BYTES.count))


@_operation()
def add_products(builder: Any, sums: Any, unsigned_bytes: Any, signed_bytes: Any) -> Any:
    """Adds each lane's four products. Only the sums wrap around."""
    if _VNNI:
        name = "avx512.vpdpbusd.512"
        return _by_halves(builder, name, _INTS, _INTS, sums, unsigned_bytes, signed_bytes)
    pairs = _by_halves(builder, _BYTE_PAIRS, _BYTES, _SHORTS, unsigned_bytes, signed_bytes)
    return builder.add(builder.bitcast(sums, _SHORTS), pairs)


@_operation()
def negated_sums(builder: Any, sums: Any) -> Any:
    return builder.sub(_SUMS(None), builder.bitcast(sums, _SUMS))


@_operation()
def total_of_sums(builder: Any, sums: Any) -> Any:
    """Returns each lane's sums as one float."""
    if not _VNNI:
        sums = _by_halves(builder, _SHORT_PAIRS, _SHORTS, _INTS, sums, _SHORTS([1] * 2 * LANES))
    return builder.sitofp(builder.bitcast(sums, _INTS), _FLOATS)


@_operation()
def bf16_pairs(builder: Any, first: Any, second: Any) -> Any:
    """Rounds both to bf16, and puts them side by side in each lane."""
    low, high = (
        builder.add(builder.bitcast(vector, _INTS), _INTS([1 << 15] * LANES))
        for vector in (first, second)
    )
    low, high = (
        builder.lshr(low, _INTS([16] * LANES)),
        builder.and_(high, _INTS([-1 << 16] * LANES)),
    )
    return builder.or_(low, high)


@_operation()
def add_pair_products(builder: Any, sums: Any, first: Any, second: Any) -> Any:
    """Adds each lane's two products of bf16 values. It needs AVX-512's bf16 instructions."""
    made, given = ir.VectorType(ir.FloatType(), LANES // 2), ir.VectorType(_BF16, LANES)
    halves = []
    for start in (0, LANES // 2):
        own = [
            _shuffled(builder, v, v, range(start, start + made.count))
            for v in (sums, first, second)
        ]
        pairs = (builder.bitcast(half, given) for half in own[1:])
        halves.append(_call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", made, own[0], *pairs))
    return _shuffled(builder, halves[0], halves[1], range(LANES))


@_operation()
def doubled(builder: Any, vector: Any, times: Any) -> Any:
    """Multiplies by two to the power of the small integer in the lowest bits of `times`."""
    exponents = builder.shl(builder.bitcast(times, _INTS), _INTS([23] * LANES))
    return builder.add(builder.bitcast(vector, _INTS), exponents)


def _define(symbol: Any, instruction: str) -> None:
    emit = _operation()(
        lambda instructions, a, b: getattr(instructions, instruction)(a, b, flags=["contract"])
    )

    @overload(symbol, strict=False)
    def _(a: Any, b: Any) -> Any:
        return (lambda a, b: emit(a, b)) if a == b == _VECTOR else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")

"""Eight-lane float32 vectors for Numba kernels.

LLVM's loop vectoriser gives up on gathers, on sorting networks and on loops over many arrays,
and it does so silently. Kernels written with this module are vector code by construction. They
use only LLVM's generic vector instructions, which it lowers to the host's AVX, SSE or NEON.

``+ - * /`` work on lanes, and a number stands for eight copies of itself. `load` and
`store` obey ``NUMBA_BOUNDSCHECK``.

Numba's disk cache watches only a kernel's own file. After editing code that kernels in other
files call, such as this, run ``make clean``.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, register_model

from kinetrace.kernel_cache import improve_cache

LANES = 8

Lanes: TypeAlias = Any
"""Eight float32 values. They exist only inside compiled code."""

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile on first use, keep the machine code on disk, and run without the GIL."""
    return _compiled(function, nogil=True)


def brief_kernel(function: _Function) -> _Function:
    """A `kernel` that keeps the GIL, because it ends sooner than another thread could wake."""
    return _compiled(function, nogil=False)


def _compiled(function: _Function, *, nogil: bool) -> _Function:
    options = {"nogil": nogil, "error_model": "numpy"}
    try:
        dispatcher = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder can be written, so it is compiled in every process
        dispatcher = numba.njit(**options)(function)
    improve_cache(dispatcher)
    return cast(_Function, dispatcher)


def inline(function: _Function) -> _Function:
    """Compile a helper into the kernels that call it. It cannot allocate or return an array.

    In return it counts no references, which are atomic, and would else stay in its inner loops.
    """
    return cast(_Function, numba.njit(forceinline=True, error_model="numpy", _nrt=False)(function))


@numba.extending.register_jitable
def whole_lanes(count: int) -> int:
    """Round `count` up to a multiple of the vector width."""
    return (count + LANES - 1) // LANES * LANES


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()
_PAIR = types.containers.UniTuple(_lanes, 2)
_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(_INT, LANES)


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _shuffle(builder: Any, a: Any, b: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(_INTS, order))


def _spread(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == _lanes:
        return value
    number = context.cast(builder, value, numba_type, types.float32)
    first = builder.insert_element(ir.Constant(_FLOATS, ir.Undefined), number, _INT(0))
    return _shuffle(builder, first, first, [0] * LANES)


def _lanewise(emit: Callable[..., Any], *operands: Any, result: Any = _lanes) -> Any:
    """Signature and code generator for an operation whose operands are all spread to lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_spread(context, builder, *pair) for pair in pairs))

    return result(*operands), generate


def _call(builder: Any, name: str, value: Any) -> Any:
    signature = ir.FunctionType(_FLOATS, [_FLOATS])
    function = builder.module.declare_intrinsic(f"llvm.{name}.v{LANES}f32", fnty=signature)
    return builder.call(function, [value])


def _define_operator(instruction: str, *operators: Any) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        # "contract" lets a product and a sum fuse. Nothing else is reordered.
        return _lanewise(lambda ir_, x, y: getattr(ir_, instruction)(x, y, flags=["contract"]), a, b)

    def select(a: Any, b: Any) -> Any:
        def implementation(a: Any, b: Any) -> Any:
            return apply(a, b)

        return implementation if _lanes in (a, b) else None

    for each in operators:
        overload(each)(select)


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub, operator.isub)
_define_operator("fmul", operator.mul, operator.imul)
_define_operator("fdiv", operator.truediv, operator.itruediv)


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """Eight copies of a number."""
    return _lanewise(lambda ir_, x: x, number)


@intrinsic
def ramp(_: Any) -> Any:
    """0, 1, ... 7."""
    return _lanewise(lambda ir_: ir.Constant(_FLOATS, [float(i) for i in range(LANES)]))


@intrinsic
def absolute(_: Any, a: Any) -> Any:
    return _lanewise(lambda ir_, x: _call(ir_, "fabs", x), a)


@intrinsic
def sqrt(_: Any, a: Any) -> Any:
    return _lanewise(lambda ir_, x: _call(ir_, "sqrt", x), a)


@intrinsic
def floor(_: Any, a: Any) -> Any:
    return _lanewise(lambda ir_, x: _call(ir_, "floor", x), a)


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    """The smaller in each lane; `b` where `a` is NaN."""
    return _lanewise(lambda ir_, x, y: ir_.select(ir_.fcmp_ordered("<", x, y), x, y), a, b)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    """The larger in each lane; `b` where `a` is NaN."""
    return _lanewise(lambda ir_, x, y: ir_.select(ir_.fcmp_ordered(">", x, y), x, y), a, b)


@intrinsic
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """``np.where(a < b, then, otherwise)``."""
    return _lanewise(lambda ir_, x, y, p, q: ir_.select(ir_.fcmp_ordered("<", x, y), p, q), a, b, then, otherwise)


@intrinsic
def less_bits(_: Any, a: Any, b: Any) -> Any:
    """A uint64 whose bit i is set where ``a[i] < b[i]``."""

    def emit(builder: Any, x: Any, y: Any) -> Any:
        return builder.zext(builder.bitcast(builder.fcmp_ordered("<", x, y), ir.IntType(LANES)), ir.IntType(64))

    return _lanewise(emit, a, b, result=types.uint64)


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest set bit of a uint64."""
    return types.int64(types.uint64), lambda _, builder, __, values: builder.cttz(values[0], ir.IntType(1)(0))


def _fold(combine: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, x: Any) -> Any:
        for distance in (4, 2, 1):
            x = combine(builder, x, _shuffle(builder, x, x, [i ^ distance for i in range(LANES)]))
        return builder.extract_element(x, _INT(0))

    return emit


@intrinsic
def total(_: Any, a: Any) -> Any:
    """The sum of the eight lanes."""
    return _lanewise(_fold(lambda ir_, x, y: ir_.fadd(x, y)), a, result=types.float32)


@intrinsic
def largest(_: Any, a: Any) -> Any:
    """The largest of the eight lanes."""
    larger = _fold(lambda ir_, x, y: ir_.select(ir_.fcmp_ordered(">", x, y), x, y))
    return _lanewise(larger, a, result=types.float32)


def _permuted(builder: Any, vector: Any, order: Any) -> Any:
    """LLVM knows this pattern, and makes one instruction of it."""
    picked = ir.Constant(vector.type, ir.Undefined)
    for lane in map(_INT, range(vector.type.count)):
        value = builder.extract_element(vector, builder.extract_element(order, lane))
        picked = builder.insert_element(picked, value, lane)
    return picked


@intrinsic
def pick(_: Any, a: Any, indices: Any) -> Any:
    """``a[indices]``, for whole numbers from 0 to 7."""
    return _lanewise(lambda ir_, x, order: _permuted(ir_, x, ir_.fptosi(order, _INTS)), a, indices)


_TRANSPOSING = [
    (1, [0, 8, 1, 9, 4, 12, 5, 13], [2, 10, 3, 11, 6, 14, 7, 15]),
    (2, [0, 1, 8, 9, 4, 5, 12, 13], [2, 3, 10, 11, 6, 7, 14, 15]),
    (4, [0, 1, 2, 3, 8, 9, 10, 11], [4, 5, 6, 7, 12, 13, 14, 15]),
]


@intrinsic
def transpose(_: Any, rows: Any) -> Any:
    """Transpose a tuple of eight vectors."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        v = cgutils.unpack_tuple(builder, values[0])
        for distance, low, high in _TRANSPOSING:
            v = [
                _shuffle(builder, v[i & ~distance], v[i | distance], high if i & distance else low)
                for i in range(LANES)
            ]
        return context.make_tuple(builder, rows, [v[i] for i in (0, 2, 1, 3, 4, 6, 5, 7)])

    return rows(rows), generate


def _regrouped(first: list[int], second: list[int]) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.make_tuple(
            builder, signature.return_type, [_shuffle(builder, values[0], values[1], o) for o in (first, second)]
        )

    return _PAIR(_lanes, _lanes), generate


@intrinsic
def unzip(_: Any, a: Any, b: Any) -> Any:
    """The even and the odd ones of sixteen values."""
    return _regrouped([*range(0, 2 * LANES, 2)], [*range(1, 2 * LANES, 2)])


@intrinsic
def zip_up(_: Any, evens: Any, odds: Any) -> Any:
    """The reverse of `unzip`."""
    return _regrouped([0, 8, 1, 9, 2, 10, 3, 11], [4, 12, 5, 13, 6, 14, 7, 15])


def _address(context: Any, builder: Any, signature: Any, values: Any, count: int) -> Any:
    """Pointer to `count` elements along the last axis of ``array[index]``."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, values[0])
    if not isinstance(index_type, types.Integer):
        given = list(zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True))
    else:
        given = [(values[1], index_type)]
    if array_type.layout != "C" or len(given) != array_type.ndim:
        raise TypeError(f"cannot index {array_type} with {index_type}")
    index = [context.cast(builder, value, kind, types.intp) for value, kind in given]
    checked = bool(getattr(context, "enable_boundscheck", False))
    if checked:
        last = builder.add(index[-1], index[-1].type(count - 1))
        cgutils.do_boundscheck(context, builder, last, cgutils.unpack_tuple(builder, array.shape)[-1])
    return cgutils.get_item_pointer(context, builder, array_type, array, index, boundscheck=checked)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Eight values of a C-ordered float32 or uint8 array, from `index` along the last axis."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stored = ir.VectorType(context.get_data_type(array.dtype), LANES)
        pointer = builder.bitcast(_address(context, builder, signature, values, LANES), stored.as_pointer())
        value = builder.load(pointer, align=1)
        return value if array.dtype == types.float32 else builder.uitofp(value, _FLOATS)

    return (_lanes(array, index), generate) if array.dtype in (types.float32, types.uint8) else None


@intrinsic
def _load_halves(_: Any, array: Any, first: Any, second: Any) -> Any:
    """Four values from each of two places in a flat float32 array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        half = ir.VectorType(ir.FloatType(), LANES // 2).as_pointer()
        pointers = (_address(context, builder, signature, [values[0], at], LANES // 2) for at in values[1:])
        low, high = (builder.load(builder.bitcast(pointer, half), align=1) for pointer in pointers)
        return _shuffle(builder, low, high, [*range(LANES)])

    return _lanes(array, types.intp, types.intp), generate


@intrinsic
def _transpose_halves(_: Any, rows: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        v = cgutils.unpack_tuple(builder, values[0])
        for distance, low, high in _TRANSPOSING[:2]:
            v = [_shuffle(builder, v[i & ~distance], v[i | distance], high if i & distance else low) for i in range(4)]
        return context.make_tuple(builder, rows, [v[i] for i in (0, 2, 1, 3)])

    return rows(rows), generate


@inline
def load_fours(array: np.ndarray, starts: np.ndarray, at: int, offset: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """``array[starts[at : at + 8] + offset + i]`` for i from 0 to 3."""
    return _transpose_halves(
        (
            _load_halves(array, item(starts, at) + offset, item(starts, at + 4) + offset),
            _load_halves(array, item(starts, at + 1) + offset, item(starts, at + 5) + offset),
            _load_halves(array, item(starts, at + 2) + offset, item(starts, at + 6) + offset),
            _load_halves(array, item(starts, at + 3) + offset, item(starts, at + 7) + offset),
        )
    )


@intrinsic
def copy_picked(_: Any, array: Any, start: Any, offsets: Any, at: Any, out: Any) -> Any:
    """``out[at : at + 16] = array[start + offsets[at : at + 16]]``, for flat uint8 arrays and offsets under 16."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def sixteen(which: int, index: int) -> Any:
            pair = types.none(signature.args[which], signature.args[index])
            pointer = _address(context, builder, pair, [values[which], values[index]], 2 * LANES)
            return builder.bitcast(pointer, ir.VectorType(ir.IntType(8), 2 * LANES).as_pointer())

        picked = _permuted(builder, builder.load(sixteen(0, 1), align=1), builder.load(sixteen(2, 3), align=1))
        builder.store(picked, sixteen(4, 3), align=1)
        return context.get_dummy_value()

    return types.none(array, start, offsets, at, out), generate


@intrinsic
def item(_: Any, array: Any, index: Any) -> Any:
    """``array[index]``, without the cost of allowing negative indices."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, 1))

    return array.dtype(array, index), generate


@intrinsic
def nth(_: Any, numbers: Any, index: Any) -> Any:
    """``numbers[index]`` of a tuple. Numba's own indexing makes a jump table, which keeps a loop from unrolling."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = ir.Constant(ir.VectorType(context.get_value_type(numbers.dtype), len(numbers)), ir.Undefined)
        for position, number in enumerate(cgutils.unpack_tuple(builder, values[0])):
            vector = builder.insert_element(vector, number, _INT(position))
        return builder.extract_element(vector, values[1])

    return numbers.dtype(numbers, index), generate


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write eight values to a C-ordered float32 or int32 array, from `index` along the last axis."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _spread(context, builder, values[2], value)
        if array.dtype == types.int32:
            vector = builder.fptosi(vector, _INTS)
        pointer = _address(context, builder, signature, values, LANES)
        builder.store(vector, builder.bitcast(pointer, vector.type.as_pointer()), align=1)
        return context.get_dummy_value()

    return (types.none(array, index, value), generate) if array.dtype in (types.float32, types.int32) else None


@intrinsic
def _power_of_two(_: Any, exponent: Any) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        biased = builder.add(builder.fptosi(x, _INTS), ir.Constant(_INTS, [127] * LANES))
        return builder.bitcast(builder.shl(biased, ir.Constant(_INTS, [23] * LANES)), _FLOATS)

    return _lanewise(emit, exponent)


@inline
def exp(x: Lanes) -> Lanes:
    """``np.exp(x)`` for x <= 0, to a relative error of 1e-5. Never below exp(-60), so never subnormal."""
    x = maximum(x, -60.0)
    n = floor(x * 1.44269504 + 0.5)
    r = x - n * 0.69314718
    return _power_of_two(n) * (1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120))))))

"""Fixed-width SIMD vectors for kernels, which stay in registers across a loop.

numba vectorises simple loops, but not a sum of scattered rows. These intrinsics emit generic LLVM
vectors, which compile to the instructions that the CPU has. Each lane is computed independently,
so a result never depends on the other rows of a batch.

An `offset` is an index into the flattened array, and is not bounds-checked. The first parameter
of each intrinsic is numba's typing context, which callers omit.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

VECTOR_LANES = 16
"""The float32 values in a cache line, and the usual width of a vector."""

intrinsic: Any = extending.intrinsic  # Its stubs count the typing context as an argument.


class VectorType(types.Type):
    """The numba type of a vector of `lane_count` numbers."""

    def __init__(self, dtype: Any, lane_count: int) -> None:
        self.dtype, self.lane_count = dtype, lane_count
        super().__init__(name=f"Vector({dtype}, {lane_count})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: VectorType) -> None:
        element_type = manager.lookup(vector_type.dtype).get_value_type()
        super().__init__(manager, vector_type, ir.VectorType(element_type, vector_type.lane_count))


def _emit_pointer(
    context: Any, builder: Any, array_type: Any, array: Any, offset: Any, pointee_type: Any
) -> Any:
    """Return the address of the element at `offset`, as a pointer to `pointee_type`."""
    data = context.make_array(array_type)(context, builder, array).data
    pointer_type = context.get_value_type(pointee_type).as_pointer()
    return builder.bitcast(builder.gep(data, [offset]), pointer_type)


def _emit_broadcast(
    context: Any, builder: Any, value: Any, value_type: Any, vector_type: VectorType
) -> Any:
    """Return `value` as a vector, repeating it in every lane if it is a scalar."""
    if isinstance(value_type, VectorType):
        return value
    undefined = ir.Constant(context.get_value_type(vector_type), ir.Undefined)
    scalar = context.cast(builder, value, value_type, vector_type.dtype)
    first_lane = builder.insert_element(undefined, scalar, ir.IntType(32)(0))
    zeros = ir.Constant(ir.VectorType(ir.IntType(32), vector_type.lane_count), None)
    return builder.shuffle_vector(first_lane, undefined, zeros)


def _emit_call(builder: Any, name: str, return_type: Any, args: list[Any]) -> Any:
    """Call the LLVM intrinsic `name`."""
    function_type = ir.FunctionType(return_type, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), args)


@intrinsic(prefer_literal=True)
def load_vector(_: Any, array: Any, offset: Any, lane_count: Any) -> Any:
    """Read `lane_count` elements, a compile-time constant, from a C-contiguous array."""
    if not isinstance(lane_count, types.IntegerLiteral) or array.layout != "C":
        return None
    vector_type = VectorType(array.dtype, lane_count.literal_value)

    def generate_code(context: Any, builder: Any, _: Any, args: Any) -> Any:
        pointer = _emit_pointer(context, builder, array, args[0], args[1], vector_type)
        return builder.load(pointer, align=1)

    return vector_type(array, types.intp, lane_count), generate_code


@intrinsic
def load_partial_vector(_: Any, array: Any, offset: Any, count: Any) -> Any:
    """Read `VECTOR_LANES` lanes. Those from index `count` are 0, and touch no memory."""
    if array.layout != "C":
        return None
    vector_type = VectorType(array.dtype, VECTOR_LANES)
    index_type = VectorType(types.int32, VECTOR_LANES)

    def generate_code(context: Any, builder: Any, _: Any, args: Any) -> Any:
        pointer = _emit_pointer(context, builder, array, args[0], args[1], vector_type)
        lanes = ir.Constant(context.get_value_type(index_type), list(range(VECTOR_LANES)))
        counts = _emit_broadcast(context, builder, args[2], types.intp, index_type)
        zeros = ir.Constant(context.get_value_type(vector_type), None)
        name = f"llvm.masked.load.v{VECTOR_LANES}{zeros.type.element.intrinsic_name}.p0"
        mask = builder.icmp_signed("<", lanes, counts)
        return _emit_call(builder, name, zeros.type, [pointer, ir.IntType(32)(1), mask, zeros])

    return vector_type(array, types.intp, types.intp), generate_code


@intrinsic
def store_vector(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write `vector` to a C-contiguous array of the same dtype."""
    if array.layout != "C" or array.dtype != vector.dtype:
        return None

    def generate_code(context: Any, builder: Any, _: Any, args: Any) -> Any:
        pointer = _emit_pointer(context, builder, array, args[0], args[1], vector)
        builder.store(args[2], pointer, align=1)

    return types.void(array, types.intp, vector), generate_code


def _define_binary_intrinsic(emit_operation: Callable[..., Any], return_type: Any = None) -> Any:
    """Return a lane-wise intrinsic of a vector and either a second vector or a scalar."""

    @intrinsic
    def apply_operation(_: Any, vector: Any, other: Any) -> Any:
        def generate_code(context: Any, builder: Any, _: Any, args: Any) -> Any:
            operand = _emit_broadcast(context, builder, args[1], other, vector)
            return emit_operation(builder, args[0], operand)

        return (return_type or vector)(vector, other), generate_code

    return apply_operation


def _emit_addition(builder: Any, a: Any, b: Any) -> Any:
    return builder.add(a, b) if isinstance(a.type.element, ir.IntType) else builder.fadd(a, b)


def _emit_less_than_mask(builder: Any, a: Any, b: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(a.type.count))
    return builder.zext(bits, ir.IntType(64))


def _emit_integer_operation(name: str, builder: Any, a: Any, b: Any) -> Any:
    return _emit_call(
        builder, f"llvm.{name}.v{a.type.count}i{a.type.element.width}", a.type, [a, b]
    )


def _emit_high_product(builder: Any, a: Any, b: Any) -> Any:
    width, lane_count = a.type.element.width, a.type.count
    wide_type = ir.VectorType(ir.IntType(2 * width), lane_count)
    product = builder.mul(builder.sext(a, wide_type), builder.sext(b, wide_type))
    return builder.trunc(
        builder.ashr(product, ir.Constant(wide_type, [width] * lane_count)), a.type
    )


add = _define_binary_intrinsic(_emit_addition)
subtract = _define_binary_intrinsic(lambda builder, a, b: builder.fsub(a, b))
multiply = _define_binary_intrinsic(lambda builder, a, b: builder.fmul(a, b))
minimum = _define_binary_intrinsic(
    lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b)
)

compare_less_than = _define_binary_intrinsic(_emit_less_than_mask, types.int64)
"""A bit mask whose bit i is set if a[i] < b[i], for floats."""

multiply_high = _define_binary_intrinsic(_emit_high_product)
"""The upper half of the bits of a * b, for signed integers."""

add_saturating = _define_binary_intrinsic(
    lambda builder, a, b: _emit_integer_operation("sadd.sat", builder, a, b)
)
"""a + b, clipped to the range of the type, for signed integers."""

subtract_saturating = _define_binary_intrinsic(
    lambda builder, a, b: _emit_integer_operation("usub.sat", builder, a, b)
)
"""max(a - b, 0), for unsigned integers."""

reverse_subtract_saturating = _define_binary_intrinsic(
    lambda builder, a, b: _emit_integer_operation("usub.sat", builder, b, a)
)
"""max(b - a, 0), for unsigned integers."""

minimum_unsigned = _define_binary_intrinsic(
    lambda builder, a, b: _emit_integer_operation("umin", builder, a, b)
)
"""min(a, b), for unsigned integers."""


@intrinsic
def to_floats(_: Any, vector: Any) -> Any:
    """Convert a vector of unsigned integers to float32."""
    float_vector_type = VectorType(types.float32, vector.lane_count)

    def generate_code(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.uitofp(args[0], context.get_value_type(float_vector_type))

    return float_vector_type(vector), generate_code


@intrinsic
def multiply_add(_: Any, vector: Any, factor: Any, addend: Any) -> Any:
    """Return ``vector * factor + addend`` in float32; `factor` may be a scalar."""

    def generate_code(context: Any, builder: Any, _: Any, args: Any) -> Any:
        factors = _emit_broadcast(context, builder, args[1], factor, vector)
        name = f"llvm.fmuladd.v{vector.lane_count}f32"
        return _emit_call(builder, name, args[0].type, [args[0], factors, args[2]])

    return vector(vector, factor, addend), generate_code


@intrinsic
def reduce_minimum(_: Any, vector: Any) -> Any:
    """Return the smallest lane of a float32 vector that has no NaN."""

    def generate_code(_: Any, builder: Any, __: Any, args: Any) -> Any:
        name = f"llvm.vector.reduce.fmin.v{vector.lane_count}f32"
        result = _emit_call(builder, name, ir.FloatType(), [args[0]])
        result.fastmath.add("nnan")
        return result

    return types.float32(vector), generate_code


@intrinsic
def count_trailing_zeros(_: Any, bits: Any) -> Any:
    """Return the index of the lowest set bit."""

    def generate_code(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.int64(types.int64), generate_code


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    """Return the number of set bits."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start loading the element at `offset` into the CPU cache."""

    def generate_code(context: Any, builder: Any, _: Any, args: Any) -> Any:
        pointer = _emit_pointer(context, builder, array, args[0], args[1], types.uint8)
        int32 = ir.IntType(32)
        flags = [int32(0), int32(3), int32(1)]  # Read access, maximum locality, data cache.
        _emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), [pointer, *flags])

    return types.void(array, types.intp), generate_code

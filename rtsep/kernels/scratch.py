"""Arrays on the stack, so that a hop never asks the heap for memory, and all streams share one warm place."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

from rtsep.kernels.simd import LANES, intrinsic


@intrinsic
def scratch(_: Any, shape: Any, dtype: Any) -> Any:
    """As `np.empty`, starting on a cache line. It is gone when the kernel that made it returns, so never return it."""
    kind = types.Array(dtype.dtype, len(shape), "C")

    def generate(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> ir.Value:
        given = zip(cgutils.unpack_tuple(builder, values[0]), shape, strict=True)
        lengths = [context.cast(builder, length, length_kind, types.intp) for length, length_kind in given]
        item = context.get_data_type(kind.dtype)
        strides = [cgutils.intp_t(context.get_abi_sizeof(item))]
        for length in reversed(lengths):
            strides.insert(0, builder.mul(strides[0], length))
        memory, array = builder.alloca(ir.IntType(8), strides[0]), context.make_array(kind)(context, builder)
        memory.align = 4 * LANES
        populate_array(array, builder.bitcast(memory, item.as_pointer()), lengths, strides[1:], strides[-1], None)
        return array._getvalue()

    return kind(shape, dtype), generate

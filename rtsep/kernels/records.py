"""State that kernels change in place. A record is one argument however many arrays it holds, so a call stays cheap."""

from typing import Any

import numpy as np
from numba import from_dtype, types
from numba.extending import lower_cast

from rtsep.kernels.simd import aligned_zeros

Record = Any  # a kernel reads its fields as attributes, and Python by name in brackets

# An array in a record is laid out as any other, but numba by itself cannot pass it to a kernel with a signature.
lower_cast(types.NestedArray, types.Array)(lambda context, builder, given, wanted, array: array)


class Layout:
    """Each field is a type, another layout, or the shape of an array of floats. `kind` stands for it in a signature."""

    def __init__(self, **fields: "type | Layout | tuple[int, ...]") -> None:
        self.dtype: np.dtype = np.dtype([(name, _dtype(field)) for name, field in fields.items()], align=True)
        self.kind = from_dtype(self.dtype)

    def new(self) -> Record:
        """All zeros, and starting on a cache line."""
        memory = aligned_zeros((self.dtype.itemsize // 4 + 1,))
        return np.frombuffer(memory.data, self.dtype, count=1)[0]


def _dtype(field: type | Layout | tuple[int, ...]) -> np.dtype:
    if isinstance(field, Layout):
        return field.dtype
    return np.dtype((np.float32, field)) if isinstance(field, tuple) else np.dtype(field)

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
    """Each field is a type, another layout, or the shape of an array of floats.

    `kind` stands for a record in a signature, and `kinds` for an array of them.
    """

    def __init__(self, **fields: "type | np.dtype | Layout | tuple[int, ...]") -> None:
        self.dtype: np.dtype = np.dtype([(name, _dtype(field)) for name, field in fields.items()], align=True)
        self.kind = from_dtype(self.dtype)
        self.kinds = self.kind[::1]

    def new(self) -> Record:
        return self.array(1)[0]

    def array(self, count: int) -> np.ndarray:
        """All zeros, and starting on a cache line. From Python, an array is far quicker to pass than a record."""
        memory = aligned_zeros((count * self.dtype.itemsize // 4 + 1,))
        return np.frombuffer(memory.data, self.dtype, count=count)


def _dtype(field: type | np.dtype | Layout | tuple[int, ...]) -> np.dtype:
    if isinstance(field, Layout):
        return field.dtype
    return np.dtype((np.float32, field)) if isinstance(field, tuple) else np.dtype(field)

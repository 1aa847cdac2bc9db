"""What the numba kernels share. Each has a signature, so that it is compiled when loaded and never during a hop."""

from typing import Any

from numba import float32, int32

ROW, TABLE, STACK = float32[::1], float32[:, ::1], float32[:, :, ::1]
LIST, LISTS = int32[::1], int32[:, ::1]
# With fastmath, infinities are not safe: kernels use finite floors.
FAST: dict[str, Any] = {"nogil": True, "cache": True, "fastmath": True, "error_model": "numpy"}
# For the parts of a kernel, which are compiled into it.
PART: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "forceinline": True, "no_cpython_wrapper": True}

import numpy as np
from numba import njit

from rtsep.kernels import simd
from rtsep.kernels.simd import at_least, exp, greatest, load, log, maximum, minimum, store, total


@njit
def everything(a, b, small):
    x, y, out = load(a, (0,)), load(b, (0,)), np.empty((6, simd.LANES), np.float32)
    results = (2 - x) * y / 3 + x, maximum(x, y) - minimum(x, 0), at_least(x, y), exp(x), log(y), load(small, (1,))
    for row, result in enumerate(results):
        store(out, (row, 0), result)
    return out, total(x), greatest(x)


def test_every_operation_equals_numpy():
    rng = np.random.default_rng(0)
    for _ in range(50):
        x, y = rng.uniform(-80, 80, simd.LANES).astype(np.float32), np.exp(rng.uniform(-9, 9, simd.LANES), dtype="f")
        small = rng.integers(256, size=simd.LANES + 1, dtype=np.uint8)
        out, summed, best = everything(x, y, small)
        np.testing.assert_allclose(out[0], (2 - x) * y / 3 + x, rtol=1e-4, atol=1e-4)
        np.testing.assert_array_equal(out[[1, 2, 5]], [np.maximum(x, y) - np.minimum(x, 0), x >= y, small[1:]])
        np.testing.assert_allclose(out[3], np.exp(x), rtol=3e-5)
        np.testing.assert_allclose(out[4], np.log(y), atol=5e-5)
        np.testing.assert_allclose([summed, best], [x.sum(), x.max()], atol=1e-3)


def test_an_aligned_copy_starts_on_a_cache_line():
    for length in range(1, 40):
        original = np.arange(2 * length, dtype=np.float32).reshape(2, -1)
        assert simd.aligned(original).ctypes.data % 64 == 0
        np.testing.assert_array_equal(simd.aligned(original), original)

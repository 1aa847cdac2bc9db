"""Array types. Docstrings name axes T frames, F bins, D states, K survivors and N samples."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Complexes = NDArray[np.complex64]
Indices = NDArray[np.int32]

"""Array types. Docstrings name axes T frames, F bins, D states, K survivors and N samples."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# All are 32 bits wide, but NumPy's own annotations lose track of the width.
Floats = NDArray[np.floating[Any]]
Complexes = NDArray[np.complex64]
Indices = NDArray[np.signedinteger[Any]]

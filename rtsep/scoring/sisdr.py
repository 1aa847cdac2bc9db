"""Scale-invariant signal-to-distortion ratio (Le Roux and others, 2019)."""

import numpy as np

from rtsep.arrays import Floats
from rtsep.errors import InputError

LIMIT_DB = 100.0


def si_sdr(estimate: Floats, reference: Floats) -> float:
    """In dB, within ±`LIMIT_DB` so that a perfect or a silent estimate still has a score. Means are not removed."""
    if len(estimate) != len(reference):
        raise InputError(f"the estimate has {len(estimate)} samples and the reference {len(reference)}")
    heard, true = estimate.astype(np.float64), reference.astype(np.float64)
    if not true.any():
        raise InputError("the reference is silent")
    target = true * (heard @ true) / (true @ true)
    if not target.any():
        return -LIMIT_DB
    distortion = heard - target
    with np.errstate(divide="ignore"):
        return float(np.clip(10 * np.log10((target @ target) / (distortion @ distortion)), -LIMIT_DB, LIMIT_DB))

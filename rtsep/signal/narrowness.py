"""Whether the sound has come through a telephone."""

from numba import njit

from rtsep.arrays import Floats
from rtsep.kernels import PART
from rtsep.kernels.records import Layout, Record
from rtsep.signal.bandwidth import HZ
from rtsep.signal.noise import summed

# A dull voice fades towards the treble, but a telephone's band ends in a cliff.
_BASS, _TOP, _TREBLE = (tuple(HZ.searchsorted(band).tolist()) for band in ((75, 175), (2400, 3300), (4600, 7500)))
_TREBLE_OVER_TOP, _BASS_SHARE = 3e-4, 0.01
# The share of loud frames that have treble or bass: under the first the band is narrow, and over the second wide.
_NARROW, _WIDE = 0.05, 0.15
_LEAST_HOPS, _MEMORY_HOPS = 12, 40

BANDWIDTH = Layout(wide_share=float, hops=int, narrow=bool)


@njit(**PART)
def follow_bandwidth(band: Record, powers: Floats, power: float) -> None:
    """Takes the loud frames only."""
    band.hops += 1
    treble = summed(powers, *_TREBLE) > _TREBLE_OVER_TOP * summed(powers, *_TOP)
    wide = treble or summed(powers, *_BASS) > _BASS_SHARE * power
    band.wide_share += (wide - band.wide_share) / min(band.hops, _MEMORY_HOPS)
    band.narrow = band.hops >= _LEAST_HOPS and band.wide_share < (_WIDE if band.narrow else _NARROW)

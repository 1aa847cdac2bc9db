"""The network's sizes, which training and running share.

The spectrum is cut into patches, narrow below 2 kHz and wide above, which share their recurrent weights.
"""

from rtsep.signal.framing import BINS

# The frames that it sees, counted from the one decided. Those that the lag has not paid for are zeros.
NEIGHBOURS = (-1, 0, 1, 2, 4)
NOW = NEIGHBOURS.index(0)
WIDTH, WHOLE_WIDTH, SLICE = 64, 128, 8
LOW_BINS, LOW_PATCH, HIGH_PATCH = 80, 4, 40
HIGH_BINS = BINS + 1 - LOW_BINS
LOW_PATCHES, HIGH_PATCHES = LOW_BINS // LOW_PATCH, HIGH_BINS // HIGH_PATCH
PATCHES = LOW_PATCHES + HIGH_PATCHES
LOW_FEATURES, HIGH_FEATURES = 25, 9
HINTS = 15  # the signatures', then the tracker's
LOW_OUTPUTS, HIGH_OUTPUTS = 8, 2

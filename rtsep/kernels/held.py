"""Many arrays as one argument. Handing a kernel sixty of them takes as long as a stage of the hop does."""

from typing import Any

from numba import types
from numba.experimental import structref


@structref.register
class _HeldType(types.StructRef):
    pass


class Held(structref.StructRefProxy):
    """Only a kernel can make one, with `new`. There, `parts` can be read and set."""

    parts: Any


structref.define_boxing(_HeldType, Held)
new: Any = structref.new


def held_kind(parts: types.Type) -> types.Type:
    return _HeldType([("parts", parts)])

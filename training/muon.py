"""Muon (Jordan and others, 2024): momentum, made orthogonal. With few steps it learns much faster than Adam.

torch's own always works in bfloat16, which on most CPUs takes longer than the rest of a step.
"""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


def orthogonalised(matrices: Tensor) -> Tensor:
    """(count, rows, columns)."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    a, b, c = _NEWTON_SCHULZ
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(gram.baddbmm(gram, gram, beta=b, alpha=c), matrices, beta=a)
    return matrices


class Muon:
    """Matrices of one shape go together, or a GPU would spend much of a step launching tiny kernels."""

    def __init__(self, matrices: Iterable[Tensor], weight_decay: float) -> None:
        by_shape = defaultdict[torch.Size, list[Tensor]](list)
        for matrix in matrices:
            by_shape[matrix.shape].append(matrix)
        self._groups, self._weight_decay = list(by_shape.values()), weight_decay
        self.momenta = [group[0].new_zeros(len(group), *shape) for shape, group in by_shape.items()]

    @torch.no_grad()
    def step(self, rate: float | Tensor) -> None:
        """Steps are about as large as Adam's at the same rate."""
        for group, momenta in zip(self._groups, self.momenta, strict=True):
            slopes = torch.stack([matrix.grad for matrix in group])
            momenta.lerp_(slopes, 1 - _MOMENTUM)
            directions = orthogonalised(slopes.lerp(momenta, _MOMENTUM)) * 0.2 * max(slopes.shape[1:]) ** 0.5
            torch._foreach_sub_(group, (rate * (self._weight_decay * torch.stack(group) + directions)).unbind())

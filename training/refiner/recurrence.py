"""An LSTM for a GPU, whose whole run through time is one kernel.

cuDNN launches two kernels for each frame, and these layers are so narrow that launching takes longer than the work.
Here each program keeps a few rows' states, and the recurrent weights, on the chip. T counts frames, and R rows.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor, nn
from torch.nn import functional

_ROWS = 16  # for each program: the fewest that a matrix unit takes


def lstm(memory: nn.LSTM, rows: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
    """What `memory` makes of (T, R, inputs), at their precision, and its new state (2, R, width), with no gradient."""
    biases = memory.bias_ih_l0 + memory.bias_hh_l0
    driven = functional.linear(rows, memory.weight_ih_l0.to(rows.dtype), biases.to(rows.dtype))
    return _Recurrence.apply(driven, memory.weight_hh_l0.to(rows.dtype), state)


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, driven: Tensor, weights: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        (hops, count, _), width = driven.shape, weights.shape[1]
        gates, outputs = torch.empty_like(driven), driven.new_empty(hops + 1, count, width)
        cells = torch.empty_like(outputs, dtype=torch.float32)
        outputs[0], cells[0] = state
        _launch(_forwards, driven, weights, gates, cells, outputs)
        context.save_for_backward(weights, gates, cells, outputs)
        context.mark_non_differentiable(after := torch.stack([outputs[-1].float(), cells[-1]]))
        return outputs[1:], after

    @staticmethod
    def backward(context: Any, slopes: Tensor, _: Tensor) -> tuple[Tensor, Tensor, None]:
        weights, gates, cells, outputs = context.saved_tensors
        _launch(_backwards, slopes.contiguous(), weights, gates, cells, driven_slopes := torch.empty_like(gates))
        return driven_slopes, driven_slopes.flatten(0, 1).T @ outputs[:-1].flatten(0, 1), None


def _launch(kernel: Any, given: Tensor, weights: Tensor, *arrays: Tensor) -> None:
    (hops, count, _), width = given.shape, weights.shape[1]
    run = kernel[triton.cdiv(count, _ROWS),]
    run(given, weights, *arrays, hops, count, width, _ROWS, num_warps=width // 16, num_stages=1)


@triton.jit
def _four(first: tl.tensor, apart: tl.constexpr) -> tuple[tl.tensor, ...]:
    """One for each gate, in torch's order: input, forget, candidate and output."""
    return tl.load(first), tl.load(first + apart), tl.load(first + 2 * apart), tl.load(first + 3 * apart)


@triton.jit
def _store_four(first: tl.tensor, apart: tl.constexpr, i: tl.tensor, f: tl.tensor, g: tl.tensor, o: tl.tensor) -> None:
    tl.store(first, i)
    tl.store(first + apart, f)
    tl.store(first + 2 * apart, g)
    tl.store(first + 3 * apart, o)


@triton.jit
def _places(count: int, width: tl.constexpr, own_rows: tl.constexpr) -> tuple[tl.tensor, ...]:
    """Within a frame of states, and of gates. Rows past the end repeat the last, and so write what it writes."""
    rows = tl.minimum(tl.program_id(0) * own_rows + tl.arange(0, own_rows), count - 1)[:, None]
    return rows * width + tl.arange(0, width), rows * 4 * width + tl.arange(0, width)


@triton.jit
def _tanh(x: tl.tensor) -> tl.tensor:
    return 2 * tl.sigmoid(2 * x) - 1


@triton.jit(do_not_specialize=["hops", "count"])
def _forwards(
    driven: tl.tensor, weights: tl.tensor, gates: tl.tensor, cells: tl.tensor, outputs: tl.tensor,
    hops: int, count: int, width: tl.constexpr, own_rows: tl.constexpr,
) -> None:  # fmt: skip
    """`cells` and `outputs` begin with the state before the first frame."""
    units = tl.arange(0, width)
    states, fours = _places(count, width, own_rows)
    to_i, to_f, to_g, to_o = _four(weights + units[:, None] + units * width, width * width)
    output, cell = tl.load(outputs + states), tl.load(cells + states)
    next_i, next_f, next_g, next_o = _four(driven + fours, width)
    for hop in range(hops):
        i, f, g, o = next_i, next_f, next_g, next_o  # loaded a frame early, so that nothing waits for memory
        next_i, next_f, next_g, next_o = _four(
            driven + tl.minimum(hop + 1, hops - 1) * count * 4 * width + fours, width
        )
        i, f = tl.sigmoid(i + tl.dot(output, to_i)), tl.sigmoid(f + tl.dot(output, to_f))
        g, o = _tanh(g + tl.dot(output, to_g)), tl.sigmoid(o + tl.dot(output, to_o))
        cell = f * cell + i * g
        output = (o * _tanh(cell)).to(output.dtype)
        _store_four(gates + hop * count * 4 * width + fours, width, i, f, g, o)
        tl.store(cells + (hop + 1) * count * width + states, cell)
        tl.store(outputs + (hop + 1) * count * width + states, output)


@triton.jit(do_not_specialize=["hops", "count"])
def _backwards(
    slopes: tl.tensor, weights: tl.tensor, gates: tl.tensor, cells: tl.tensor, driven_slopes: tl.tensor,
    hops: int, count: int, width: tl.constexpr, own_rows: tl.constexpr,
) -> None:  # fmt: skip
    units = tl.arange(0, width)
    states, fours = _places(count, width, own_rows)
    of_i, of_f, of_g, of_o = _four(weights + units[:, None] * width + units, width * width)
    output_slope, cell_slope = tl.zeros((own_rows, width), tl.float32), tl.zeros((own_rows, width), tl.float32)
    last = (hops - 1) * count * width
    cell, next_before = tl.load(cells + last + count * width + states), tl.load(cells + last + states)
    next_slope = tl.load(slopes + last + states)
    next_i, next_f, next_g, next_o = _four(gates + 4 * last + fours, width)
    for done in range(hops):
        i, f, g, o = next_i.to(tl.float32), next_f.to(tl.float32), next_g.to(tl.float32), next_o.to(tl.float32)
        output_slope, before, squashed = output_slope + next_slope, next_before, _tanh(cell)
        earlier = tl.maximum(hops - 2 - done, 0) * count * width
        next_slope, next_before = tl.load(slopes + earlier + states), tl.load(cells + earlier + states)
        next_i, next_f, next_g, next_o = _four(gates + 4 * earlier + fours, width)

        cell_slope += output_slope * o * (1 - squashed * squashed)
        at_i, at_f = (cell_slope * g * i * (1 - i)).to(of_i.dtype), (cell_slope * before * f * (1 - f)).to(of_i.dtype)
        at_g, at_o = (
            (cell_slope * i * (1 - g * g)).to(of_i.dtype),
            (output_slope * squashed * o * (1 - o)).to(of_i.dtype),
        )
        _store_four(driven_slopes + (hops - 1 - done) * count * 4 * width + fours, width, at_i, at_f, at_g, at_o)
        output_slope = tl.dot(at_i, of_i, tl.dot(at_f, of_f)) + tl.dot(at_g, of_g, tl.dot(at_o, of_o))
        cell_slope, cell = cell_slope * f, before

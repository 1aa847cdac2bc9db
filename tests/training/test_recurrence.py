"""The GPU's LSTM against torch's. Without a GPU, Triton interprets the kernels."""

import pytest
import torch


@pytest.mark.parametrize(("hops", "count", "width"), [(5, 21, 64), (1, 3, 128)])
def test_its_outputs_state_and_gradients_are_torchs(hops, count, width):
    device = "cuda" if torch.cuda.is_available() else "cpu"
    pytest.importorskip("triton", reason="Triton is only for Linux")
    from training.refiner.recurrence import lstm

    torch.manual_seed(0)
    memory, state = torch.nn.LSTM(24, width).to(device), torch.randn(2, count, width, device=device)
    rows = torch.randn(hops, count, 24, device=device, requires_grad=True)
    slopes = torch.randn(hops, count, width, device=device)

    def results(past, after):
        return [past, after, *torch.autograd.grad(past, [rows, *memory.parameters()], slopes)]

    past, after = memory(rows, tuple(state.split(1)))
    for made, wanted in zip(results(*lstm(memory, rows, state)), results(past, torch.cat(after)), strict=True):
        assert (made - wanted).norm() < (1e-5 if device == "cpu" else 1e-2) * wanted.norm()

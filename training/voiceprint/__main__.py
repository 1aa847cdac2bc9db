"""Trains the voiceprint network on a crowd of speakers. Run it again with the same --work to go on from there."""

import copy
import time

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import trange

from rtsep.voiceprint.network import WEIGHTS_PATH
from rtsep.voiceprint.shape import DIMENSIONS
from training.data import acoustics, crowd
from training.muon import Muon
from training.shipping import DEVICE, corpora_parser, ship_if_better
from training.voiceprint import trials
from training.voiceprint.examples import SPEEDS, STEPS, Batch, Examples
from training.voiceprint.export import export, loaded
from training.voiceprint.network import VoiceprintNetwork

_EXAMPLES = 96
_RATE, _WARM_UP_STEPS = 4e-3, 100
_SCALE, _MARGIN = 30.0, 0.2
_GLIMPSE_STEPS = 10
_REPORT_STEPS = 400


def loss(network: VoiceprintNetwork, centres: Tensor, batch: Batch, margin: float) -> Tensor:
    """A margin softmax on each speaker's voiceprint, a plain one on a glimpse of it, and the count of voices."""
    wide, weights, counts = network(batch.powers)
    middles = torch.multinomial(batch.shares.flatten(0, 1) + 1e-6, 1).view(-1, 2, 1)
    glimpses = batch.shares * ((torch.arange(STEPS, device=DEVICE) - middles).abs() < _GLIMPSE_STEPS / 2)
    masks, speakers = torch.cat([batch.shares, glimpses], dim=1), batch.speakers.repeat(1, 2)
    heard, pooling = masks.sum(dim=2), masks * weights[:, None]
    kept = (speakers >= 0) & (heard > 2)
    pooled = (pooling / (pooling.sum(dim=2, keepdim=True) + 1e-6)) @ wide
    cosines = (functional.normalize(network.last(pooled[kept])) @ functional.normalize(centres).T).float()
    # Less is asked of less speech.
    sureness = (heard[kept] / 50).clamp(max=1)[:, None]
    cosines = cosines.scatter_add(1, speakers[kept][:, None], -margin * sureness)
    named = functional.cross_entropy(cosines * _SCALE * (0.6 + 0.4 * sureness), speakers[kept], reduction="none")
    emphasis = sureness[:, 0].sqrt()
    return (named * emphasis).sum() / emphasis.sum() + 2 * functional.cross_entropy(
        counts.flatten(0, 1), batch.counts.flatten()
    )


@torch.no_grad()
def mean_voiceprints(network: VoiceprintNetwork, examples: Examples, speakers: int) -> Tensor:
    """Where a trained network already puts each speaker."""
    sums, rng = 1e-3 * torch.randn(speakers, DIMENSIONS), np.random.default_rng(0)
    for _ in range(speakers // 40):
        batch = examples.batch(_EXAMPLES, rng)
        wide, weights, _ = network(batch.powers)
        pooling, kept = functional.normalize(batch.shares * weights[:, None], p=1, dim=2), batch.speakers >= 0
        sums.index_add_(0, batch.speakers[kept], functional.normalize(network.last((pooling @ wide)[kept])))
    return functional.normalize(sums)


def main() -> None:
    parser = corpora_parser(__doc__, "voiceprint")
    parser.add_argument("--steps", type=int, default=6000)
    parser.add_argument("--further", action="store_true", help="start from the shipped weights")
    parser.add_argument("--bfloat16", action="store_true", help="twice as fast, on a CPU that has it")
    options = parser.parse_args()

    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    speech, measured = list(crowd.speakers(options.crowd).values()), acoustics.measured_rooms(options.rooms)
    noises = acoustics.noises(options.noise, np.random.default_rng(0))
    examples, development = Examples(speech, measured, noises), trials.Trials(options.readers, measured, noises)
    network, start = VoiceprintNetwork(), 0.05 * torch.randn(len(speech) * SPEEDS, DIMENSIONS)
    checkpoint = options.work / "checkpoint.pt"
    if options.further:
        network = loaded(WEIGHTS_PATH, examples.batch(4 * _EXAMPLES, np.random.default_rng(0)).powers)
        start = start if checkpoint.exists() else mean_voiceprints(network, examples, len(start))
    network, centres, made = network.to(DEVICE), nn.Parameter(start.to(DEVICE)), options.work / "weights.npz"
    del speech
    average, done = copy.deepcopy(network).eval(), 0
    inner = {name: p for name, p in network.named_parameters() if p.ndim == 2 and not name.startswith("heads")}
    muon = Muon(inner.values(), weight_decay=0.1)
    adam = torch.optim.Adam([centres, *(p for n, p in network.named_parameters() if n not in inner)], fused=True)
    parts: dict[str, nn.Module | torch.optim.Optimizer] = {"network": network, "average": average, "adam": adam}
    options.work.mkdir(parents=True, exist_ok=True)
    if checkpoint.exists():
        saved = torch.load(checkpoint, DEVICE)
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        centres.data[:], done = saved["centres"], saved["step"]

    peak_rate = _RATE / 2 if options.further else _RATE
    started, losses = time.monotonic(), []
    for step in trange(done + 1, options.steps + 1, desc="steps", disable=None):
        batch = Batch(*(part.to(DEVICE) for part in examples.batch(_EXAMPLES, np.random.default_rng(step))))
        share = step / options.steps
        rate = adam.param_groups[0]["lr"] = peak_rate * min(step / _WARM_UP_STEPS, 1, max(1.4 * (1 - share), 0.01))
        with torch.autocast(DEVICE.type, torch.bfloat16, enabled=options.bfloat16):
            error = loss(network, centres, batch, _MARGIN * min(4 * share, 1))
        error.backward()
        with torch.autocast(DEVICE.type, torch.bfloat16, enabled=options.bfloat16):
            muon.step(rate)
        adam.step()
        network.zero_grad()
        adam.zero_grad()
        losses.append(error.item())
        for mean, own in zip(average.state_dict().values(), network.state_dict().values(), strict=True):
            if mean.is_floating_point():
                mean.lerp_(own, max(10 / (step + 10), 0.004))
        if step % _REPORT_STEPS == 0 or step == options.steps:
            state = {name: part.state_dict() for name, part in parts.items()}
            torch.save(state | {"centres": centres.data, "step": step}, options.work / "draft.pt")
            (options.work / "draft.pt").replace(checkpoint)
            export(copy.deepcopy(average).cpu(), made)
            development.score(
                made, f"step {step}, {(time.monotonic() - started) / 60:.0f} min, loss {np.mean(losses):.2f}"
            )
            losses.clear()
    ship_if_better(made, WEIGHTS_PATH, development.score(made, "trained"), development.score(WEIGHTS_PATH, "shipped"))


if __name__ == "__main__":
    main()

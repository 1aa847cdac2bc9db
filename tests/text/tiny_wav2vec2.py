"""A small wav2vec2 checkpoint with random weights, and a slow, obvious NumPy twin to run it."""

import json

import numpy as np
from safetensors.numpy import save_file
from scipy.special import erf, log_softmax, softmax

VOCABULARY = {"|": 0, "A": 1, "É": 2, "[UNK]": 3, "[PAD]": 4}
CONFIG = {
    "architectures": ["Wav2Vec2ForCTC"],
    "conv_dim": [32, 32, 48],
    "conv_kernel": [10, 3, 2],
    "conv_stride": [5, 2, 2],
    "feat_extract_activation": "gelu",
    "hidden_act": "gelu",
    "hidden_size": 64,
    "layer_norm_eps": 1e-5,
    "num_attention_heads": 4,
    "num_conv_pos_embedding_groups": 2,
    "num_hidden_layers": 2,
    "pad_token_id": 4,
    "vocab_size": 6,
}
POSITIONS = "wav2vec2.encoder.pos_conv_embed.conv"


class TinyWav2Vec2:
    """`stable` is the layout of the large and multilingual models: layer norms throughout, ahead of each block."""

    def __init__(self, stable):
        self.stable = stable
        self.weights = {}
        self._random = np.random.default_rng(0)
        self.log_probs(np.arange(400.0))  # makes each weight as it is first needed

    def save(self, directory, **changes):
        variant = {"conv_bias": self.stable, "do_stable_layer_norm": self.stable}
        variant["feat_extract_norm"] = "layer" if self.stable else "group"
        directory.mkdir(exist_ok=True)
        (directory / "config.json").write_text(json.dumps(CONFIG | variant | changes))
        (directory / "vocab.json").write_text(json.dumps(VOCABULARY))
        (directory / "preprocessor_config.json").write_text('{"do_normalize": true, "sampling_rate": 16000}')
        save_file(self.weights, directory / "model.safetensors")
        return str(directory)

    def log_probs(self, samples):
        rows = self._front_end(((samples - samples.mean()) / samples.std())[:, None])
        rows = self._norm(rows, "wav2vec2.feature_projection.layer_norm")
        rows = self._linear(rows, "wav2vec2.feature_projection.projection", 64)
        rows = rows + gelu(self._positions(rows))
        if not self.stable:
            rows = self._norm(rows, "wav2vec2.encoder.layer_norm")
        for layer in ("wav2vec2.encoder.layers.0", "wav2vec2.encoder.layers.1"):
            if self.stable:
                rows = rows + self._attention(self._norm(rows, f"{layer}.layer_norm"), layer)
                rows = rows + self._feed_forward(self._norm(rows, f"{layer}.final_layer_norm"), layer)
            else:
                rows = self._norm(rows + self._attention(rows, layer), f"{layer}.layer_norm")
                rows = self._norm(rows + self._feed_forward(rows, layer), f"{layer}.final_layer_norm")
        if self.stable:
            rows = self._norm(rows, "wav2vec2.encoder.layer_norm")
        return log_softmax(self._linear(rows, "lm_head", 6), axis=1)

    def _front_end(self, rows):
        for index in range(3):
            layer = f"wav2vec2.feature_extractor.conv_layers.{index}"
            size, kernel, stride = (CONFIG[key][index] for key in ("conv_dim", "conv_kernel", "conv_stride"))
            rows = convolve(rows, self._weight(f"{layer}.conv.weight", size, rows.shape[1], kernel), stride)
            if self.stable:
                rows = self._norm(rows + self._weight(f"{layer}.conv.bias", size), f"{layer}.layer_norm")
            elif index == 0:
                rows = self._norm(rows, f"{layer}.layer_norm", axis=0)
            rows = gelu(rows)
        return rows

    def _positions(self, rows):
        newer = ("parametrizations.weight.original0", "parametrizations.weight.original1")
        length, direction = (f"{POSITIONS}.{name}" for name in (newer if self.stable else ("weight_g", "weight_v")))
        direction = self._weight(direction, 64, 32, 8)
        weight = self._weight(length, 1, 1, 8) * direction / np.linalg.norm(direction, axis=(0, 1))
        groups = zip(np.split(np.pad(rows, ((4, 4), (0, 0))), 2, axis=1), np.split(weight, 2), strict=True)
        return np.hstack([convolve(*group, 1) for group in groups])[:-1] + self._weight(f"{POSITIONS}.bias", 64)

    def _attention(self, rows, layer):
        split = (np.split(self._linear(rows, f"{layer}.attention.{kind}_proj", 64), 4, axis=1) for kind in "qkv")
        heads = [softmax(query @ key.T / 4, axis=1) @ value for query, key, value in zip(*split, strict=True)]
        return self._linear(np.hstack(heads), f"{layer}.attention.out_proj", 64)

    def _feed_forward(self, rows, layer):
        wide = gelu(self._linear(rows, f"{layer}.feed_forward.intermediate_dense", 96))
        return self._linear(wide, f"{layer}.feed_forward.output_dense", 64)

    def _linear(self, rows, layer, size):
        return rows @ self._weight(f"{layer}.weight", size, rows.shape[1]).T + self._weight(f"{layer}.bias", size)

    def _norm(self, rows, layer, axis=1):
        standard = (rows - rows.mean(axis, keepdims=True)) / np.sqrt(rows.var(axis, keepdims=True) + 1e-5)
        return standard * self._weight(f"{layer}.weight", rows.shape[1]) + self._weight(f"{layer}.bias", rows.shape[1])

    def _weight(self, name, *shape):
        if name not in self.weights:
            spread = 0.2 if name.endswith("bias") else np.prod(shape[1:]) ** -0.5
            self.weights[name] = self._random.normal(0, spread, shape).astype(np.float32)
        return self.weights[name]


def convolve(rows, weight, stride):
    kernel = weight.shape[2]
    return np.array([np.sum(weight * rows[t : t + kernel].T, (1, 2)) for t in range(0, len(rows) - kernel + 1, stride)])


def gelu(values):
    return values * (1 + erf(values / np.sqrt(2))) / 2

"""Random weights with DINOv2's names, and its forward pass written plainly."""

import numpy as np
from scipy.special import erf, softmax

WIDTH, HEADS, PATCH = 384, 6, 14


def random_tensors(depth=2, hidden=24, side=3):
    """As wide as the real ones, so that they give as many features, but with few blocks and a narrow perceptron."""
    random = np.random.default_rng(0)
    weights = {"embeddings.patch_embeddings.projection": (WIDTH, 3, PATCH, PATCH), "layernorm": (WIDTH,)}
    others = {"embeddings.cls_token": (1, 1, WIDTH), "embeddings.position_embeddings": (1, 1 + side**2, WIDTH)}
    for block in (f"encoder.layer.{index}" for index in range(depth)):
        for name in "attention.query", "attention.key", "attention.value", "output.dense":
            weights[f"{block}.attention.{name}"] = WIDTH, WIDTH
        weights |= {f"{block}.mlp.fc1": (hidden, WIDTH), f"{block}.mlp.fc2": (WIDTH, hidden)}
        weights |= {f"{block}.norm{number}": (WIDTH,) for number in (1, 2)}
        others |= {f"{block}.layer_scale{number}.lambda1": (WIDTH,) for number in (1, 2)}
    tensors = {name: random.normal(0, 0.3, shape) for name, shape in others.items()}
    for name, shape in weights.items():
        tensors[f"{name}.weight"] = random.normal(0, np.prod(shape[1:]) ** -0.5, shape)
        tensors[f"{name}.bias"] = random.normal(0, 0.3, shape[0])
    return {name: tensor.astype(np.float32) for name, tensor in tensors.items()}


def cubic(values, length):
    """Resize the first axis as PyTorch's `bicubic` does."""

    def weight(gap, a=-0.75):
        return (
            (a + 2) * gap**3 - (a + 3) * gap**2 + 1 if gap <= 1 else a * gap**3 - 5 * a * gap**2 + 8 * a * gap - 4 * a
        )

    def at(place):
        near = range(int(np.floor(place)) - 1, int(np.floor(place)) + 3)
        return sum(weight(abs(place - i)) * values[min(max(i, 0), len(values) - 1)] for i in near)

    return np.array([at((index + 0.5) * len(values) / length - 0.5) for index in range(length)])


def plain_features(tensors, image):
    def linear(x, name):
        return x @ tensors[f"{name}.weight"].reshape(-1, x.shape[1]).T + tensors[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + 1e-6)
        return x * tensors[f"{name}.weight"] + tensors[f"{name}.bias"]

    rows, columns = image.shape[0] // PATCH, image.shape[1] // PATCH
    image = (image / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    patches = image.reshape(rows, PATCH, columns, PATCH, 3).transpose(0, 2, 4, 1, 3).reshape(rows * columns, -1)
    first, *positions = tensors["embeddings.position_embeddings"][0].astype(float)
    positions = np.reshape(positions, (round(len(positions) ** 0.5), -1, WIDTH))
    positions = cubic(cubic(positions, rows).swapaxes(0, 1), columns).swapaxes(0, 1).reshape(-1, WIDTH)
    x = linear(patches, "embeddings.patch_embeddings.projection") + positions
    x, states = np.vstack([tensors["embeddings.cls_token"][0] + first, x]), []
    while f"{(block := f'encoder.layer.{len(states)}')}.norm1.bias" in tensors:
        query, key, value = (
            np.split(linear(norm(x, f"{block}.norm1"), f"{block}.attention.attention.{name}"), HEADS, axis=1)
            for name in ("query", "key", "value")
        )
        heads = [softmax(q @ k.T / 8, axis=1) @ v for q, k, v in zip(query, key, value, strict=True)]
        x = x + linear(np.hstack(heads), f"{block}.attention.output.dense") * tensors[f"{block}.layer_scale1.lambda1"]
        hidden = linear(norm(x, f"{block}.norm2"), f"{block}.mlp.fc1")
        hidden *= (1 + erf(hidden / 2**0.5)) / 2
        x = x + linear(hidden, f"{block}.mlp.fc2") * tensors[f"{block}.layer_scale2.lambda1"]
        states.append(norm(x, "layernorm")[1:])
    return np.hstack([states[len(states) // 2 - 1], states[-1]]).reshape(rows, columns, -1)

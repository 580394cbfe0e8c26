"""The forward pass of DINOv2, a vision transformer (Oquab et al., TMLR 2024).

An image is cut into patches, and each becomes a *token*: a vector that the blocks refine by looking at all the others.
NumPy multiplies the matrices, and kernels do what lies between the products in one pass.
"""

import functools
import math
from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from ...support.arrays import Bytes, Floats, spans
from ...support.jit import helper, kernel
from ...support.parallel import thread_map, workspace
from .weights import find_weights, named_folder

f32 = np.float32

PATCH = 14  # pixels along a side
WIDTH, HEAD = 384, 64  # channels of a token, and of one head of attention
CHANNELS = 2 * WIDTH  # of the features: the tokens after the middle block and after the last
MEAN, DEVIATION = (255 * np.array(each, f32) for each in ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)))
EPSILON = f32(1e-6)
CUBIC = -0.75  # the parameter of PyTorch's bicubic interpolation
CHUNK = 384  # tokens that go through a block together. Threads share them, but the number of threads has no say.
LOG2_E = f32(math.log2(math.e))


class Norm(NamedTuple):
    weight: Floats
    bias: Floats

    def __call__(self, tokens: Floats) -> Floats:
        result = np.empty_like(tokens)
        _normalize(tokens, self.weight, self.bias, result)
        return result


class Linear(NamedTuple):
    weight: Floats  # (outputs, inputs)
    bias: Floats

    def __call__(self, tokens: Floats) -> Floats:
        result = tokens @ self.weight.T
        result += self.bias
        return result


class Block(NamedTuple):
    """Attention and then a perceptron, each of which adds its scaled result to the tokens."""

    attention_norm: Norm
    query: Linear
    key: Linear
    value: Linear
    output: Linear
    attention_scale: Floats
    perceptron_norm: Norm
    expand: Linear
    contract: Linear
    perceptron_scale: Floats

    def update(self, tokens: Floats) -> None:
        """Change the tokens in place, on the workspace's threads."""
        count, threads = len(tokens), workspace().threads
        chunks = spans(count, math.ceil(count / math.ceil(count / CHUNK)))
        queries, keys, values = (np.empty((WIDTH // HEAD, count, HEAD), f32) for _ in range(3))

        def project(chunk: slice) -> None:
            normalized = self.attention_norm(tokens[chunk])
            for heads, linear in ((queries, self.query), (keys, self.key), (values, self.value)):
                heads[:, chunk] = linear(normalized).reshape(len(normalized), -1, HEAD).swapaxes(0, 1)

        def refine(chunk: slice) -> None:
            part = tokens[chunk]
            part += self.attention_scale * self.output(_attend(queries[:, chunk], keys, values))
            hidden = self.perceptron_norm(part) @ self.expand.weight.T
            _gelu(hidden, self.expand.bias)
            part += self.perceptron_scale * self.contract(hidden)

        for stage in project, refine:
            list(thread_map(stage, chunks, threads))


class Backbone(NamedTuple):
    embed: Linear
    first: Floats  # the class token, with its position
    positions: Floats  # (side, side, WIDTH)
    blocks: tuple[Block, ...]
    norm: Norm

    @classmethod
    def of(cls, tensors: Mapping[str, Floats]) -> Self:
        """Take the tensors by the names that the `transformers` library gives them."""

        def pair(name: str) -> tuple[Floats, Floats]:
            return tensors[f"{name}.weight"], tensors[f"{name}.bias"]

        def block(name: str) -> Block:
            query, key, value = (pair(f"{name}.attention.attention.{part}") for part in ("query", "key", "value"))
            return Block(
                Norm(*pair(f"{name}.norm1")),
                Linear(*query),
                Linear(*key),
                Linear(*value),
                Linear(*pair(f"{name}.attention.output.dense")),
                tensors[f"{name}.layer_scale1.lambda1"],
                Norm(*pair(f"{name}.norm2")),
                Linear(*pair(f"{name}.mlp.fc1")),
                Linear(*pair(f"{name}.mlp.fc2")),
                tensors[f"{name}.layer_scale2.lambda1"],
            )

        weight, bias = pair("embeddings.patch_embeddings.projection")
        positions = tensors["embeddings.position_embeddings"][0]
        side, depth = math.isqrt(len(positions) - 1), sum(name.endswith(".norm1.bias") for name in tensors)
        return cls(
            Linear(np.moveaxis(weight, 1, -1).reshape(WIDTH, -1), bias),
            tensors["embeddings.cls_token"][0] + positions[0],
            positions[1:].reshape(side, side, WIDTH),
            tuple(block(f"encoder.layer.{index}") for index in range(depth)),
            Norm(*pair("layernorm")),
        )

    def features(self, image: Bytes) -> Floats:
        """Map sRGB (rows · `PATCH`, columns · `PATCH`, 3) to (rows, columns, `CHANNELS`)."""
        rows, columns = image.shape[0] // PATCH, image.shape[1] // PATCH
        patches = ((image - MEAN) / DEVIATION).reshape(rows, PATCH, columns, -1).swapaxes(1, 2)
        embedded = self.embed(patches.reshape(rows * columns, -1)) + self._positions_for(rows, columns)
        tokens, halves, middle = np.vstack([self.first, embedded]), [], len(self.blocks) // 2
        for blocks in self.blocks[:middle], self.blocks[middle:]:
            for block in blocks:
                block.update(tokens)
            halves.append(self.norm(tokens[1:]))
        return np.hstack(halves).reshape(rows, columns, CHANNELS)

    def _positions_for(self, rows: int, columns: int) -> Floats:
        side = len(self.positions)
        by_row = (_bicubic(side, rows) @ self.positions.reshape(side, -1)).reshape(rows, side, WIDTH)
        return (_bicubic(side, columns) @ by_row).reshape(-1, WIDTH)


def backbone() -> Backbone:
    """Load the weights, once in a process. Raises `UsageError` if they are not at hand."""
    return _loaded(named_folder())


@functools.lru_cache(maxsize=1)
def _loaded(_folder: str) -> Backbone:
    path = find_weights()  # first, since it says what to do if the import would fail
    from safetensors.numpy import load_file

    return Backbone.of(load_file(path))


def _bicubic(old: int, new: int) -> Floats:
    """Return the matrix (new, old) that resizes one axis by Keys' cubic convolution, repeating the ends."""
    places = (np.arange(new)[:, None] + 0.5) * old / new - 0.5
    neighbors = np.floor(places).astype(np.intp) + np.arange(-1, 3)
    gap = np.abs(places - neighbors)
    weights = np.where(gap <= 1, ((CUBIC + 2) * gap - CUBIC - 3) * gap**2 + 1, CUBIC * (gap - 1) * (gap - 2) ** 2)
    matrix = np.zeros((new, old), f32)
    np.add.at(matrix, (np.arange(new)[:, None], neighbors.clip(0, old - 1)), weights)
    return matrix


def _attend(queries: Floats, keys: Floats, values: Floats) -> Floats:
    """Average the values by the softmax of queries · keys / √`HEAD`. Each is (heads, tokens, `HEAD`)."""
    heads, count, _ = queries.shape
    result, scores, sums = (
        np.empty((count, heads, HEAD), f32),
        np.empty((count, keys.shape[1]), f32),
        np.empty(count, f32),
    )
    for head in range(heads):
        np.matmul(queries[head], keys[head].T, out=scores)
        _exponentiate(scores, scores.max(axis=1), f32(HEAD**-0.5), sums)
        np.divide(scores @ values[head], sums[:, None], out=result[:, head])
    return result.reshape(count, -1)


@kernel
def _normalize(tokens: Floats, weight: Floats, bias: Floats, result: Floats) -> None:
    width = len(weight)
    for row in range(len(tokens)):
        token, target, total, squares = tokens[row], result[row], f32(0), f32(0)
        for i in range(width):
            total += token[i]
        mean = total / f32(width)
        for i in range(width):
            squares += (token[i] - mean) * (token[i] - mean)
        scale = f32(1) / np.sqrt(squares / f32(width) + EPSILON)
        for i in range(width):
            target[i] = (token[i] - mean) * scale * weight[i] + bias[i]


@kernel
def _exponentiate(scores: Floats, highest: Floats, scale: np.float32, sums: Floats) -> None:
    """Replace each score by exp(scale · (score − the highest of its row)), and sum the rows."""
    for row in range(len(scores)):
        values, top, total = scores[row], highest[row], f32(0)
        for i in range(len(values)):
            values[i] = share = _exp(scale * (values[i] - top))
            total += share
        sums[row] = total


@kernel
def _gelu(hidden: Floats, bias: Floats) -> None:
    """Add the bias, and apply x · Φ(x). Φ's tail is formula 26.2.17 of Abramowitz and Stegun, good to 1e-7."""
    for row in range(len(hidden)):
        values = hidden[row]
        for i in range(len(bias)):
            x = values[i] + bias[i]
            t = f32(1) / (f32(1) + f32(0.2316419) * abs(x))
            series = f32(1.781477937) + t * (f32(-1.821255978) + t * f32(1.330274429))
            series = t * (f32(0.319381530) + t * (f32(-0.356563782) + t * series))
            values[i] = max(x, f32(0)) - abs(x) * series * f32(0.3989422804) * _exp(f32(-0.5) * x * x)


@helper
def _exp(x: np.float32) -> np.float32:
    """exp(x) for x ≤ 0, in a form that vectorizes. It stops at 2⁻⁶⁰, since subnormal numbers slow what follows."""
    power = max(x * LOG2_E, f32(-60))
    whole = np.rint(power)
    rest = (power - whole) * f32(math.log(2))
    series = f32(1 / 6) + rest * (f32(1 / 24) + rest * (f32(1 / 120) + rest * f32(1 / 720)))
    series = f32(1) + rest * (f32(1) + rest * (f32(1 / 2) + rest * series))
    return series * np.int32((np.int32(whole) + 127) << 23).view(f32)

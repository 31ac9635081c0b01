"""The functions of networks.py and gpt2.py in ONNX's own operators."""

import functools
from collections.abc import Callable
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx

from benchmarks.speed import networks
from benchmarks.speed.networks import EPSILON, statistics, weight
from benchmarks.speed.onnx_graph import Graph
from jax_to_ir.export.weights import checkpoints


def _convolve(
    op: Graph,
    name: str,
    x: str,
    size: int,
    channels: int,
    filters: int,
    stride: int = 1,
    groups: int = 1,
) -> str:
    kernel = weight(name, size, size, channels // groups, filters).transpose(3, 2, 0, 1)
    x = op("Conv", x, kernel, strides=[stride] * 2, pads=[size // 2] * 4, group=groups)
    return op("BatchNormalization", x, *statistics(name, filters), epsilon=EPSILON)


def _dense(op: Graph, name: str, x: str, rows: int, columns: int) -> str:
    return op("Add", op("MatMul", x, weight(name, rows, columns)), weight(f"{name}.bias", columns))


def _classes(op: Graph, x: str, channels: int) -> str:
    return _dense(op, "classes", op("Flatten", op("GlobalAveragePool", x)), channels, 1000)


def _resnet18(op: Graph) -> str:
    x, channels = (
        op("Relu", _convolve(op, "stem", op("Transpose", "x", perm=[0, 3, 1, 2]), 7, 3, 64, 2)),
        64,
    )
    x = op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for i, (filters, stride) in enumerate(networks.RESNET_BLOCKS):
        y = op("Relu", _convolve(op, f"{i}.a", x, 3, channels, filters, stride))
        y = _convolve(op, f"{i}.b", y, 3, filters, filters)
        skip = x if stride == 1 else _convolve(op, f"{i}.skip", x, 1, channels, filters, stride)
        x, channels = op("Relu", op("Add", y, skip)), filters
    return _classes(op, x, channels)


def _mobilenet_v2(op: Graph) -> str:
    def relu6(x: str) -> str:
        return op("Clip", x, np.float32(0), np.float32(6))

    x, channels = (
        relu6(_convolve(op, "stem", op("Transpose", "x", perm=[0, 3, 1, 2]), 3, 3, 32, 2)),
        32,
    )
    for i, (expansion, filters, stride) in enumerate(networks.MOBILENET_BLOCKS):
        width = expansion * channels
        y = x if expansion == 1 else relu6(_convolve(op, f"{i}.expand", x, 1, channels, width))
        y = relu6(_convolve(op, f"{i}.depthwise", y, 3, width, width, stride, groups=width))
        y = _convolve(op, f"{i}.project", y, 1, width, filters)
        x, channels = op("Add", x, y) if stride == 1 and channels == filters else y, filters
    return _classes(op, relu6(_convolve(op, "head", x, 1, channels, 1280)), 1280)


def _encoder(op: Graph, width: int = 384) -> str:
    def normal(name: str, x: str) -> str:
        return op("LayerNormalization", x, *statistics(name, width)[:2], epsilon=EPSILON)

    x, heads = "x", dict.fromkeys(("q_num_heads", "kv_num_heads"), networks.ENCODER_HEADS)
    for i in range(networks.ENCODER_LAYERS):
        y = normal(f"{i}.before_attention", x)
        y = op(
            "Attention", *(_dense(op, f"{i}.{name}", y, width, width) for name in "qkv"), **heads
        )
        x = op("Add", x, _dense(op, f"{i}.out", y, width, width))
        y = _dense(op, f"{i}.up", normal(f"{i}.before_mlp", x), width, 4 * width)
        x = op(
            "Add", x, _dense(op, f"{i}.down", op("Gelu", y, approximate="tanh"), 4 * width, width)
        )
    return x


def _token(storage: str, op: Graph, width: int = 1024) -> str:
    def matrix(name: str, rows: int, columns: int) -> object:
        if storage == "f32":
            return weight(name, rows, columns)
        if storage == "bf16":
            narrow = weight(name, rows, columns).astype(ml_dtypes.bfloat16)
            return op("Cast", narrow, to=onnx.TensorProto.FLOAT)
        if storage == "int8":
            integers, scales = networks.quantized(name, rows, columns, 127, rows)
            return op("DequantizeLinear", integers, scales[0], axis=1)
        integers, scales = networks.quantized(name, rows, columns, 7, networks.GROUP_SIZE)
        return op(
            "DequantizeLinear",
            integers.astype(ml_dtypes.int4),
            scales,
            axis=0,
            block_size=networks.GROUP_SIZE,
        )

    x, hidden = "x", networks.TOKEN_HIDDEN
    for i in range(networks.TOKEN_LAYERS):
        y = op("RMSNormalization", x, np.ones(width, "f"), epsilon=EPSILON)
        gate, up = (
            op("MatMul", y, matrix(f"{i}.{name}", width, hidden)) for name in ("gate", "up")
        )
        y = op("Mul", op("Mul", gate, op("Sigmoid", gate)), up)
        x = op("Add", x, op("MatMul", y, matrix(f"{i}.down", hidden, width)))
    return x


def gpt2(op: Graph, checkpoint: Path, tokens: int, has_cache: bool, start: int = 127) -> str:
    stored = checkpoints.read(str(checkpoint / "model.safetensors")).arrays
    params = {each.key.removeprefix("transformer."): each.load() for each in stored}

    def dense(name: str, x: str) -> str:
        return op("Add", op("MatMul", x, params[f"{name}.weight"]), params[f"{name}.bias"])

    def normal(name: str, x: str) -> str:
        return op(
            "LayerNormalization", x, params[f"{name}.weight"], params[f"{name}.bias"], epsilon=1e-5
        )

    def heads(projected: str, part: int, layer: int) -> str:
        x = op(
            "Reshape",
            op("Slice", projected, [768 * part], [768 * (part + 1)], [2]),
            [1, tokens, 12, 64],
        )
        x = op("Transpose", x, perm=[0, 2, 1, 3])
        if not (has_cache and part):
            return x
        return op(
            "Concat",
            op("Slice", ("keys", "values")[part - 1], [layer], [layer + 1], [0]),
            x,
            axis=2,
        )

    positions = params["wpe.weight"][None, start * has_cache :][:, :tokens]
    x = op("Add", op("Gather", params["wte.weight"], "ids"), positions)
    for i in range(6):
        projected = dense(f"h.{i}.attn.c_attn", normal(f"h.{i}.ln_1", x))
        y = op(
            "Attention",
            *(heads(projected, part, i) for part in range(3)),
            is_causal=int(not has_cache),
        )
        y = op("Reshape", op("Transpose", y, perm=[0, 2, 1, 3]), [1, tokens, 768])
        x = op("Add", x, dense(f"h.{i}.attn.c_proj", y))
        y = op("Gelu", dense(f"h.{i}.mlp.c_fc", normal(f"h.{i}.ln_2", x)), approximate="tanh")
        x = op("Add", x, dense(f"h.{i}.mlp.c_proj", y))
    last = normal("ln_f", op("Slice", x, [tokens - 1], [tokens], [1]))
    return op("Reshape", op("MatMul", last, params["wte.weight"].T), [-1])


BUILDERS: dict[str, Callable[[Graph], str]] = {
    "encoder": _encoder,
    "mobilenet_v2": _mobilenet_v2,
    "resnet18": _resnet18,
    **{
        f"token_{each}": functools.partial(_token, each) for each in ("f32", "bf16", "int8", "int4")
    },
}

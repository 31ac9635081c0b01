"""The same functions in ONNX's own operators, which its runtime has fused kernels for."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper

from benchmarks.speed import models, onnx_networks
from benchmarks.speed.onnx_graph import Graph
from models import mlp

Array = np.ndarray[Any, Any]


def _mlp(op: Graph) -> str:
    x = "x"
    for layer in mlp.LAYERS[:-1]:
        x = op("Relu", op("Gemm", x, *layer))
    return op("Gemm", x, *mlp.LAYERS[-1])


def _gru(op: Graph) -> str:
    weights = [models.GRU[name].T[None] for name in ("input", "hidden")]
    bias = np.concatenate([models.GRU["bias"], 0 * models.GRU["bias"]])[None]
    last = op(
        "GRU",
        op("Unsqueeze", "x", [1]),
        *weights,
        bias,
        result=1,
        hidden_size=64,
        linear_before_reset=1,
    )
    return op("Reshape", last, [64])


def _convnet(op: Graph) -> str:
    x = op("Transpose", "x", perm=[0, 3, 1, 2])
    for kernel, bias in models.CONVOLUTIONS:
        x = op("Relu", op("Conv", x, kernel.transpose(3, 2, 0, 1), bias, pads=[1] * 4))
        x = op("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
    by_channel = models.CLASSIFIER[0].reshape(16, 64, 10).swapaxes(0, 1).reshape(-1, 10)
    return op("Gemm", op("Flatten", x), by_channel, models.CLASSIFIER[1])


def _separable(op: Graph) -> str:
    x = op("Transpose", "x", perm=[0, 3, 1, 2])
    for (depthwise, pointwise), stride in zip(models.SEPARABLE, (1, 2, 1), strict=True):
        options = {"group": depthwise.shape[-1], "strides": [stride] * 2, "auto_pad": "SAME_UPPER"}
        x = op("Relu", op("Conv", x, depthwise.transpose(3, 2, 0, 1), **options))
        x = op("Relu", op("Conv", x, pointwise.transpose(3, 2, 0, 1)))
    return op("Flatten", op("GlobalAveragePool", x))


def _mixer(op: Graph) -> str:
    def normal(x: str) -> str:
        return op("LayerNormalization", x, np.ones(160, "f"), epsilon=1e-5)

    def perceptron(x: str, first: Array, second: Array) -> str:
        return op("MatMul", op("Gelu", op("MatMul", x, first), approximate="tanh"), second)

    mixed = perceptron(op("Transpose", normal("x"), perm=[0, 2, 1]), *models.MIXER[:2])
    x = op("Add", "x", op("Transpose", mixed, perm=[0, 2, 1]))
    return op("Add", x, perceptron(normal(x), *models.MIXER[2:]))


def _decoder(op: Graph) -> str:
    def normal(x: str) -> str:
        return op("RMSNormalization", x, np.ones(256, "f"), epsilon=1e-5)

    y, heads = normal("x"), {"q_num_heads": models.HEADS, "kv_num_heads": models.HEADS}
    y = op("Attention", *(op("MatMul", y, w) for w in models.ATTENTION[:3]), is_causal=1, **heads)
    x = op("Add", "x", op("MatMul", y, models.ATTENTION[3]))
    y = normal(x)
    gate, value = (op("MatMul", y, w) for w in models.GATED[:2])
    y = op("Mul", op("Mul", gate, op("Sigmoid", gate)), value)
    return op("Add", x, op("MatMul", y, models.GATED[2]))


def _particles(op: Graph) -> str:
    x, velocity = "x", op("Identity", np.float32(0))
    for _ in range(models.STEPS):
        apart = op("Sub", op("Unsqueeze", x, [0]), op("Unsqueeze", x, [1]))
        squared = op("Add", op("ReduceSumSquare", apart, [-1]), models.SOFTENING)
        pull = op("Div", apart, op("Mul", squared, op("Sqrt", squared)))
        velocity = op(
            "Add", velocity, op("Mul", op("ReduceSum", pull, [1], keepdims=0), models.STEP)
        )
        x = op("Add", x, op("Mul", velocity, models.STEP))
    return x


def _minilm(op: Graph, checkpoint: Path, tokens: int) -> str:
    """The published export, with fixed sizes and with the pooling that ours has."""
    ids, mask = (op("Cast", name, to=onnx.TensorProto.INT64) for name in ("ids", "mask"))
    fed = {
        "input_ids": ids,
        "attention_mask": mask,
        "token_type_ids": op("Identity", np.zeros((1, tokens), np.int64)),
    }
    graph = onnx.load(checkpoint / "model.onnx").graph
    for node in graph.node:
        node.input[:] = [fed.get(name, name) for name in node.input]
    op.nodes += graph.node
    op.constants += graph.initializer
    total = op("MatMul", op("Cast", "mask", to=onnx.TensorProto.FLOAT), graph.output[0].name)
    return op("LpNormalization", op("Flatten", total))


_BUILDERS = {
    "byte_product": lambda op: op("MatMulInteger", "x", models.BYTES),
    "convnet": _convnet,
    "decoder": _decoder,
    "gru": _gru,
    "layer_norm": lambda op: op(
        "LayerNormalization", "x", models.SCALE, models.SHIFT, epsilon=1e-5
    ),
    "mixer": _mixer,
    "mlp_1": _mlp,
    "mlp_64": _mlp,
    "particles": _particles,
    "separable": _separable,
    "softmax": lambda op: op("Softmax", "x"),
    **onnx_networks.BUILDERS,
}


def write(name: str, inputs: dict[str, Array], result: Array, checkpoint: Path, path: Path) -> bool:
    """False for a function that ONNX has no operators for."""
    op, opset = Graph(), 23
    if name.startswith("minilm"):
        last, opset = _minilm(op, checkpoint, inputs["ids"].shape[1]), 11
    elif name.startswith("gpt2"):
        last = onnx_networks.gpt2(op, checkpoint, len(inputs["ids"]), has_cache="keys" in inputs)
    elif name in _BUILDERS:
        last = _BUILDERS[name](op)
    else:
        return False
    op.nodes.append(helper.make_node("Identity", [last], ["out"]))
    ports = [
        helper.make_tensor_value_info(
            key, helper.np_dtype_to_tensor_dtype(value.dtype), value.shape
        )
        for key, value in [*inputs.items(), ("out", result)]
    ]
    graph = helper.make_graph(op.nodes, name, ports[:-1], ports[-1:], op.constants)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=11),
        path,
    )
    return True

"""training.py and optimizer.py in PyTorch, behind part of hlo_runner's command line."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from benchmarks.speed import python_peer
from benchmarks.speed.training_weights import FILTERS, LAYERS

_LAYERS = [torch.from_numpy(layer[name]) for layer in LAYERS for name in sorted(layer)]
_FILTERS = list(map(torch.from_numpy, FILTERS))


def _perturbed(weights: list[Tensor], shift: Tensor) -> list[Tensor]:
    return [(each + 1e-3 * shift).requires_grad_() for each in weights]


def _flat(arrays: Iterable[Tensor]) -> Tensor:
    return torch.cat([each.detach().ravel() for each in arrays])


def _transformer_loss(weights: list[Tensor], x: Tensor) -> Tensor:
    for first in range(0, len(weights), 4):
        down, out, qkv, up = weights[first : first + 4]
        heads = (functional.layer_norm(x, x.shape[-1:]) @ qkv).reshape(*x.shape[:2], 3, 4, 32)
        attended = functional.scaled_dot_product_attention(
            *heads.permute(2, 0, 3, 1, 4), is_causal=True
        )
        x = x + attended.transpose(1, 2).reshape(x.shape) @ out
        hidden = functional.layer_norm(x, x.shape[-1:]) @ up
        x = x + functional.gelu(hidden, approximate="tanh") @ down
    return x.square().mean()


def transformer_gradient(x: Tensor, shift: Tensor) -> Tensor:
    weights = _perturbed(_LAYERS, shift)
    return _flat(torch.autograd.grad(_transformer_loss(weights, x), weights))


def convnet_gradient(x: Tensor, shift: Tensor) -> Tensor:
    weights, x = _perturbed(_FILTERS, shift), x.permute(0, 3, 1, 2)  # Channels stay last in memory.
    for kernel in weights[:-1]:
        x = functional.conv2d(x, kernel.permute(3, 2, 0, 1), padding=1)
        x = functional.max_pool2d(x.relu(), 2)
    logits = x.permute(0, 2, 3, 1).reshape(len(x), -1) @ weights[-1]
    return _flat(torch.autograd.grad(-logits.log_softmax(-1)[:, 0].mean(), weights))


def optax_step(x: Tensor, shift: Tensor) -> Tensor:
    weights = _perturbed(_LAYERS, shift)
    optimizer = torch.optim.AdamW(weights, 1e-3, weight_decay=1e-4, fused=True)
    for each in weights:
        moments = {"exp_avg": each.detach().clone(), "exp_avg_sq": each.detach().square()}
        optimizer.state[each] = moments | {"step": torch.zeros(())}
    _transformer_loss(weights, x).backward()
    torch.nn.utils.clip_grad_norm_(weights, 1.0)
    optimizer.step()
    states = (optimizer.state[each][name] for name in ("exp_avg", "exp_avg_sq") for each in weights)
    return _flat([*weights, *states])


_FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    each.__name__: each for each in (transformer_gradient, convnet_gradient, optax_step)
}


def main() -> None:
    flags, name, arrays = python_peer.parse("torch_peer")
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    inputs = list(map(torch.from_numpy, arrays))
    result = _FUNCTIONS[name](*inputs)
    if flags.output_dir:
        np.save(Path(flags.output_dir, "out.npy"), result.numpy())
    python_peer.time_rounds(lambda: _FUNCTIONS[name](*inputs), flags.benchmark)


if __name__ == "__main__":
    main()

"""seeded_weights.py FILE.safetensors: writes a small GPT-2 checkpoint with random values."""

import sys
from typing import Any

import numpy as np
from safetensors.numpy import save_file

WIDTH, LAYERS, WORDS, POSITIONS = 64, 2, 256, 128


def checkpoint() -> dict[str, Any]:
    shapes: dict[str, tuple[int, ...]] = {
        "wte.weight": (WORDS, WIDTH),
        "wpe.weight": (POSITIONS, WIDTH),
    }
    block = {
        "ln_1": (WIDTH,),
        "attn.c_attn": (WIDTH, 3 * WIDTH),
        "attn.c_proj": (WIDTH, WIDTH),
        "ln_2": (WIDTH,),
        "mlp.c_fc": (WIDTH, 4 * WIDTH),
        "mlp.c_proj": (4 * WIDTH, WIDTH),
    }
    modules = {f"h.{i}.{name}": shape for i in range(LAYERS) for name, shape in block.items()}
    for name, shape in (modules | {"ln_f": (WIDTH,)}).items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[-1:]}
    rng = np.random.default_rng(0)
    return {
        f"transformer.{name}": rng.normal(
            "ln_" in name and name.endswith("weight"), 0.1, shape
        ).astype(np.float32)
        for name, shape in shapes.items()
    }


if __name__ == "__main__":
    save_file(checkpoint(), sys.argv[1])

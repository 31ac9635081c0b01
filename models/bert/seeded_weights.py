"""seeded_weights.py FILE.npz: writes a small BERT checkpoint with random values."""

import sys
from typing import Any

import numpy as np

WIDTH, HIDDEN, LAYERS, WORDS, POSITIONS = 32, 64, 2, 100, 16


def checkpoint() -> dict[str, Any]:
    shapes: dict[str, tuple[int, ...]] = {
        "embeddings.word_embeddings.weight": (WORDS, WIDTH),
        "embeddings.position_embeddings.weight": (POSITIONS, WIDTH),
        "embeddings.token_type_embeddings.weight": (2, WIDTH),
    }
    modules: dict[str, tuple[int, ...]] = {"embeddings.LayerNorm": (WIDTH,)}
    for index in range(LAYERS):
        layer = {
            **{f"attention.self.{name}": (WIDTH, WIDTH) for name in ("query", "key", "value")},
            "attention.output.dense": (WIDTH, WIDTH),
            "attention.output.LayerNorm": (WIDTH,),
            "intermediate.dense": (HIDDEN, WIDTH),
            "output.dense": (WIDTH, HIDDEN),
            "output.LayerNorm": (WIDTH,),
        }
        modules |= {f"encoder.layer.{index}.{name}": shape for name, shape in layer.items()}
    for name, shape in modules.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    rng = np.random.default_rng(0)
    return {
        name: rng.normal(name.endswith("Norm.weight"), 0.2, shape).astype(np.float32)
        for name, shape in shapes.items()
    }


if __name__ == "__main__":
    np.savez(sys.argv[1], **checkpoint())

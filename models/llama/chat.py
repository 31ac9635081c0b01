"""Answers a question from C++. With --compare, it fails unless jax.jit samples the same tokens."""

import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import checkify
from tokenizers import Tokenizer

from jax_to_ir.command import flag_parser
from models.checkpoints import read_tree
from models.llama import model

# As in generate.cc.
TEMPERATURE, TOP_P = 0.6, 0.9
TEMPLATE = "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n"
# For --compare, it is long enough for several blocks of attention.
LONG_QUESTION = " ".join(f"Box {n} holds {n * 7 % 10} pens." for n in range(16)) + " Describe them."


def sampled_by_jit(weights: str, prompt: list[int], seed: int, count: int) -> list[int]:
    params, shape = read_tree(weights), (30, len(prompt) + count, model.KV_HEADS, model.WIDTH)
    cache = {"k": jnp.zeros(shape), "v": jnp.zeros(shape), "length": jnp.int32(0)}
    extend, key = jax.jit(checkify.checkify(model.extend)), jax.random.PRNGKey(seed)
    tokens: list[int] = []
    while len(tokens) < count:
        _, (cache, logits) = extend(params, cache, np.array(tokens[-1:] or prompt, np.int32))
        key, token = jax.jit(model.sample)(key, logits, TEMPERATURE, TOP_P)
        tokens.append(int(token))
    return tokens


def main() -> None:
    definitions: flag_parser.Definitions = {
        "count": (200, "The most tokens in the answer."),
        "seed": (0, "Of the sampling."),
        "compare": (False, "Compare a short answer with that of jax.jit."),
        **flag_parser.set_by_rules("binary", "weights", "tokenizer"),
    }
    flags, words = flag_parser.parse("chat [QUESTION] [FLAG]...", definitions)
    question = " ".join(words) or (LONG_QUESTION if flags.compare else "Why is the sky blue?")
    tokenizer = Tokenizer.from_file(flags.tokenizer).compile()
    prompt = list(tokenizer.encode(TEMPLATE.format(question)).ids)
    numbers = [12 if flags.compare else flags.count, flags.seed, *prompt]
    command = [flags.binary, flags.weights, *map(str, numbers)]
    generated = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    tokens = [int(token) for token in generated.stdout.split()]
    print(tokenizer.decode(tokens))
    if generated.returncode or not flags.compare:
        sys.exit(generated.returncode)
    expected = sampled_by_jit(flags.weights, prompt, flags.seed, max(len(tokens), 1))
    if tokens != expected:
        sys.exit(f"C++ sampled {tokens}, but jax.jit sampled {expected}.")


if __name__ == "__main__":
    main()

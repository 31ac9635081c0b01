"""Continues a prompt from C++, and fails unless jax.jit chooses the same tokens."""

import argparse
import functools
import subprocess

import jax
import numpy as np
from jax.experimental import checkify
from tokenizers import Tokenizer

from models.checkpoints import read_tree
from models.gpt2 import model


def greedy_tokens(params: model.Params, heads: int, prompt: list[int], count: int) -> list[int]:
    """Reads the whole text again for each token, so that a mistake in the cache would show."""
    tokens = np.array(prompt + [0] * count, np.int32)
    prefill = functools.partial(model.prefill, heads=heads, capacity=len(tokens))
    compiled = jax.jit(checkify.checkify(prefill))
    for length in range(len(prompt), len(tokens)):
        _, (_, logits) = compiled(params, tokens, length)
        tokens[length] = logits.argmax()
    return [int(token) for token in tokens[len(prompt) :]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="The meaning of life is")
    parser.add_argument("--count", type=int, default=40)
    parser.add_argument("--binary", required=True)
    parser.add_argument("--weights", required=True)
    parser.add_argument("--heads", type=int, required=True)
    parser.add_argument("--tokenizer", help="Without one, each byte is a token.")
    flags = parser.parse_args()

    tokenizer = Tokenizer.from_file(flags.tokenizer).compile() if flags.tokenizer else None
    prompt = list(tokenizer.encode(flags.prompt).ids if tokenizer else flags.prompt.encode())
    command = [flags.binary, flags.weights, *map(str, [flags.count, *prompt])]
    generated = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if generated.returncode:
        raise SystemExit(generated.returncode)
    tokens = [int(token) for token in generated.stdout.split()]
    print(tokenizer.decode(prompt + tokens) if tokenizer else tokens)
    expected = greedy_tokens(read_tree(flags.weights), flags.heads, prompt, flags.count)
    if tokens != expected:
        raise SystemExit(f"C++ chose {tokens}, but jax.jit chose {expected}.")
    print(f"jax.jit chose the same {len(tokens)} tokens.")


if __name__ == "__main__":
    main()

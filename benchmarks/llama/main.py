"""models/llama against llama.cpp, with bf16 and with int8 weights."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import measure
from benchmarks.llama import llama_cpp_peer
from benchmarks.speed import rounds

HERE = Path(__file__).absolute().parent
PUBLISHED = next(HERE.parents[2].glob("*smollm2/model.safetensors"))
# Our weights and our class, and llama.cpp's name for the same kind of weights.
KINDS = {
    "bf16": (PUBLISHED, measure.ROOT / "models/llama/smollm2_run", "BF16"),
    "int8": (HERE / "int8.safetensors", HERE / "int8_run", "Q8_0"),
}
WORK = {
    "128": "decoding at position 128",
    "2000": "decoding at position 2,000",
    "prompt8": "a prompt of 8 tokens",
    "prompt128": "a prompt of 128 tokens",
}
ROUNDS = 9


def check_and_load(kind: str, weights: Path, runner: Path, peer: Path) -> None:
    """Both have to give the same logits, but for llama.cpp's rounding of its activations."""
    command = [str(runner), f"--weights={weights}", "--fill=0"]
    flags = ["--method=Prefill", f"tokens={llama_cpp_peer.TOKENS}", f"--output_dir={peer.parent}"]
    subprocess.run([*command, *flags], check=True)
    theirs = llama_cpp_peer.Model(str(peer), 2, False).extend(0, llama_cpp_peer.TOKENS)
    assert np.corrcoef(np.load(peer.parent / "out.1.npy"), theirs)[0, 1] > 0.99
    peak = [measure.ROOT / "benchmarks/speed/peak_memory", peer.parent / "peak"]
    subprocess.run([*peak, HERE / f"timed_{kind}", weights, "1", "load"], check=True)
    ratio = int((peer.parent / "peak").read_text()) * 1024 / weights.stat().st_size
    measure.row(f"{kind}, peak memory while loading", f"{ratio:.2f}× the file")


def compare(kind: str, weights: Path, peer: Path, work: str, cores: int) -> str:
    ours = [HERE / f"timed_{kind}", weights, str(cores)]
    theirs = [sys.executable, "-BPSm", llama_cpp_peer.__name__, peer, str(cores), work]
    commands = {"ours": [*ours, work], "plain": [*theirs, "False"], "flash": [*theirs, "True"]}
    commands |= {"sample": [*ours, "sample"]} if work == "128" else {}
    timings = rounds.time_commands(commands, cores, ROUNDS)
    fastest = min(timings["plain"], timings["flash"], key=lambda each: each.median_us)
    result = f"{timings['ours'].median_us / 1e3:.1f} ms, {timings['ours'].over(fastest)}"
    if "sample" in timings:
        result += f"; sampling takes {timings['sample'].over(timings['ours']).median:.0%} of that"
    return result


def main() -> None:
    for kind, (weights, runner, encoding) in KINDS.items():
        with tempfile.TemporaryDirectory() as scratch:
            llama_cpp_peer.write_gguf(PUBLISHED, encoding, peer := Path(scratch, "model.gguf"))
            check_and_load(kind, weights, runner, peer)
            for work, title in WORK.items():
                two, one = (compare(kind, weights, peer, work, cores) for cores in (2, 1))
                measure.row(f"{kind}, {title}", f"{one} | {two}")


if __name__ == "__main__":
    main()

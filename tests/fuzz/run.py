"""Fuzzes each of our parsers, under AddressSanitizer and UndefinedBehaviorSanitizer in C++."""

import argparse
import io
import os
import re
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import safetensors.numpy

ROOT = Path(__file__).absolute().parents[2]
IN_CXX = ["npy", "literal", "safetensors", "stamp", "cache_entry", "zip", "deflate"]
IN_PYTHON = ["shape", "hlo_text"]


def saved(save, *arrays):
    save(stream := io.BytesIO(), *arrays)
    return stream.getvalue()


def seeds(parser):
    arrays = [
        np.ones((2, 3), "f4").T,
        np.arange(3, dtype=">i2"),
        np.array(1j),
        np.zeros((0, 2), "?"),
    ]
    stored = sorted((ROOT / "tests/stored").glob("*/*"))
    exports = [path.read_bytes() for path in (ROOT / "tests/stored").glob("jax_export*")]
    return {
        "npy": [saved(np.save, array) for array in arrays],
        "literal": [b"\x18[[1, -2.5e3], [nan, inf]]", b"\x1a1+2j", b"\x00[true]", b"\x04[[],[]]"],
        "safetensors": [
            safetensors.numpy.save({"a": np.ones((2, 2), "f2"), "b": np.arange(2)}, {"k": "v"})
        ],
        "stamp": [path.read_bytes()[:4096] for path in stored] + exports,
        "cache_entry": [b"rules_jax.cache1" + bytes(100)],
        "zip": [saved(save, *arrays[:2]) for save in (np.savez, np.savez_compressed)],
        "deflate": [
            size.to_bytes(2, "little")
            + zlib.compress(Path(__file__).read_bytes()[:size], level, -15)
            for size, level in ((40, 0), (40, 9), (3000, 9))
        ],
        "shape": [b"f32[2,3]{1,0}", b"key<fry>[b, 2*b]", b"{'a': [1, (inf, null)]}"],
        "hlo_text": [path.read_bytes() for path in stored if path.name == "hlo.txt"],
    }[parser]


def build(directory):
    (clang,) = ROOT.parent.glob("*clang/clang++")
    library = ROOT / "cc_consumer"
    sources = [
        ROOT / "tests/fuzz/parsers_fuzzer.cc",
        *(library / f"loader/{n}.cc" for n in ("artifact", "jax_export", "program_text")),
        *library.glob("formats/*.cc"),
        library / "formats/openssl_sha256.pic.o",
        *(library / f"{n}.cc" for n in ("dtype", "internal/element", "signature", "tensor")),
    ]
    flags = [
        "-std=c++17",
        *(f"-isystem{path}" for path in ROOT.parent.glob("*rules_jax_libraries/include")),
        "-g1",
        "-O1",
        "-fsanitize=fuzzer,address,undefined",
        "-fno-sanitize-recover=all",
    ]
    subprocess.run(
        ["sh", clang, *flags, f"-I{ROOT}", *sources, "-o", directory / "fuzzer"], check=True
    )
    return directory / "fuzzer"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", help="keeps each parser's corpus, log and failing inputs")
    parser.add_argument("--seconds", type=int, default=600, help="for each parser")
    parser.add_argument("--only", action="append", choices=IN_CXX + IN_PYTHON)
    flags = parser.parse_args()
    directory = Path(os.environ["BUILD_WORKING_DIRECTORY"], flags.directory)
    directory.mkdir(parents=True, exist_ok=True)
    chosen = flags.only or IN_CXX + IN_PYTHON
    in_cxx = [build(directory)] if set(chosen) & set(IN_CXX) else []

    failures = 0
    for name in chosen:
        (corpus := directory / name).mkdir(exist_ok=True)
        for index, seed in enumerate(seeds(name)):
            (corpus / f"seed{index}").write_bytes(seed)
        command = (
            in_cxx if name in IN_CXX else [sys.executable, "-B", "-m", "tests.fuzz.python_fuzzer"]
        )
        limits = [
            f"-max_total_time={flags.seconds}",
            "-timeout=20",
            "-malloc_limit_mb=256",
            "-max_len=8192",
        ]
        log = directory / f"{name}.log"
        with log.open("w") as file:
            arguments = [*command, corpus, *limits, f"-artifact_prefix={corpus}-"]
            status = subprocess.call(
                arguments, stdout=file, stderr=file, env=os.environ | {"PARSER": name}
            )
        done = re.search(r"^Done (\d+) runs", log.read_text(errors="replace"), re.MULTILINE)
        failures += bool(status)
        print(
            f"{name}: " + (f"FAILED, see {log}" if status else f"{int(done[1]):,} inputs"),
            flush=True,
        )
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()

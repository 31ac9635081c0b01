"""Our inflater and CRC-32 against zlib's."""

import struct
import subprocess
import zlib

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st

from tests.support.driver import ROOT

STRATEGIES = [
    zlib.Z_DEFAULT_STRATEGY,
    zlib.Z_FILTERED,
    zlib.Z_HUFFMAN_ONLY,
    zlib.Z_RLE,
    zlib.Z_FIXED,
]


@pytest.fixture(scope="module")
def inflate():
    """Returns the content, or None if the stream is refused."""
    command = [ROOT / "tests/program/inflate_runner"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def run(stream, size):
            process.stdin.write(struct.pack("<II", len(stream), size) + stream)
            process.stdin.flush()
            (is_valid,) = process.stdout.read(1)
            if not is_valid:
                return None
            content = process.stdout.read(size)
            assert process.stdout.read(4) == struct.pack("<I", zlib.crc32(content))
            return content

        yield run


def deflate(pieces, level=6, strategy=zlib.Z_DEFAULT_STRATEGY, flush=zlib.Z_NO_FLUSH):
    compressor = zlib.compressobj(level, wbits=-15, strategy=strategy)
    blocks = [compressor.compress(piece) + compressor.flush(flush) for piece in pieces]
    return b"".join(blocks) + compressor.flush()


def sample(kind, seed, size):
    rng = np.random.default_rng(seed)
    if kind == "floats":
        return rng.normal(size=size).astype("f4").tobytes()[:size]
    if kind == "skewed":  # Its rare bytes get the longest codes.
        return rng.geometric(0.4, size).astype("u1").tobytes()
    period = rng.bytes(int(2 ** rng.uniform(0, 15)))  # Matches at every distance.
    return (period * (size // len(period) + 1))[:size]


KINDS = ["floats", "skewed", "periodic"]
SAMPLES = st.builds(sample, st.sampled_from(KINDS), st.integers(0, 999), st.integers(0, 70_000))


@hypothesis.settings(max_examples=200)
@hypothesis.given(
    pieces=st.lists(st.binary() | SAMPLES, max_size=3),
    level=st.integers(0, 9),
    strategy=st.sampled_from(STRATEGIES),
    flush=st.sampled_from([zlib.Z_NO_FLUSH, zlib.Z_BLOCK, zlib.Z_PARTIAL_FLUSH, zlib.Z_SYNC_FLUSH]),
)
def test_what_zlib_compresses(inflate, pieces, level, strategy, flush):
    content, stream = b"".join(pieces), deflate(pieces, level, strategy, flush)
    assert inflate(stream, len(content)) == content
    assert inflate(stream, len(content) + 1) is None
    assert not content or inflate(stream, len(content) - 1) is None


@pytest.mark.parametrize("level", [0, 6])
@pytest.mark.parametrize("kind", KINDS)
def test_every_cut_and_every_flipped_bit_is_judged_as_by_zlib(inflate, kind, level):
    pieces = [sample(kind, 3, 300 if level else 20), b"abcabcabc"]
    stream, size = deflate(pieces, level, flush=zlib.Z_BLOCK), sum(map(len, pieces))
    for end in range(len(stream)):
        assert inflate(stream[:end], size) is None
    for bit in range(8 * len(stream)):
        damaged = bytearray(stream)
        damaged[bit // 8] ^= 1 << bit % 8
        try:
            expected = zlib.decompress(damaged, -15)
        except zlib.error:
            expected = None
        assert inflate(damaged, size if expected is None else len(expected)) == expected, bit

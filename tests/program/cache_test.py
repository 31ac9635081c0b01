"""hlo_runner's compilation cache, with the real XLA. cache_logic_test.cc has its inner logic."""

import functools
import hashlib
import json
import os
import resource
import stat
import struct
import subprocess

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests.support.driver import HLO_RUNNER, assert_same

COUNTERS = ("cache_hits", "cache_misses", "cache_skipped", "cache_errors")


@pytest.fixture(scope="module")
def doubling(driver):
    return driver.build(lambda x: 2 * x, {"x": "f32[2]"})


def outcome(out):
    """Checks the result, and names the counter that went up."""
    result, last = out.splitlines()
    stats = json.loads(last)
    assert result == "out: f32[2] = [3, 4]" and stats["compile_requests"] == 1
    assert sum(stats[counter] for counter in COUNTERS) <= 1
    assert stats["cache_hits"] or stats["compile_time_saved_sec"] == 0
    return next((counter for counter in COUNTERS if stats[counter]), None)


def ask(driver, built, directory, *flags):
    reply = driver.command(built.binary, "x=[1.5,2]", f"--cache_dir={directory}", "--stats", *flags)
    assert reply.status == 0, reply.error
    return outcome(reply.out)


def process(built, directory, *flags, **options):
    command = [HLO_RUNNER, built.binary, "x=[1.5,2]", f"--cache_dir={directory}", "--stats", *flags]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def test_a_second_process_loads_it_and_only_logs_when_asked(doubling, tmp_path):
    directory = tmp_path / "new/cache"
    out, log = process(doubling, directory).communicate()
    assert (outcome(out), log) == ("cache_misses", "")
    out, log = process(doubling, directory, "--cache_log").communicate()
    assert outcome(out) == "cache_hits" and f"loaded {directory}/" in log
    assert stat.S_IMODE(directory.stat().st_mode) == 0o700


@pytest.mark.parametrize("format", ["HLO", "STABLEHLO"])
def test_a_loaded_executable_gives_the_same_bits(driver, format, tmp_path):
    def varied(a, q):
        return jnp.linalg.solve(a, jnp.sort(a @ a.T)).T, jnp.maximum(a[0, 0] * jnp.nan, 1), q

    inputs = {
        "a": np.random.default_rng(0).normal(size=(70, 70)).astype("f"),
        "q": jnp.int4([3, -2]),
    }
    built = driver.build(varied, {"a": "f32[70,70]", "q": "s4[2]"}, format)
    first = driver.run(built, inputs, f"--cache_dir={tmp_path}")
    (entry,) = tmp_path.iterdir()
    stored = entry.stat().st_ino
    second = driver.run(built, inputs, f"--cache_dir={tmp_path}")
    assert entry.stat().st_ino == stored, "it was compiled again"
    assert np.isnan(first["out.1"]) and first["out.2"].tolist() == [3, -2]
    np.testing.assert_equal(first, second)


@pytest.mark.parametrize("format", ["HLO", "STABLEHLO"])
def test_large_constants_come_back_from_an_entry(driver, format, tmp_path):
    rng = np.random.default_rng(0)
    w, looped, returned = rng.integers(-3, 4, (3, 301, 301)).astype("f")
    table = rng.integers(-100, 100, 300_001, "i1")

    @functools.partial(jax.jit, donate_argnums=0)
    def fn(x, at):
        carried = jax.lax.fori_loop(0, 3, lambda _, m: m + x, looped)
        read = jax.lax.fori_loop(0, 2, lambda _, v: v @ w % 7, x)
        return x @ w.T + read, carried, returned, jnp.asarray(table)[at]

    inputs = {"x": rng.integers(1, 4, 301).astype("f"), "at": np.int32([0, 5, 300_000])}
    built = driver.build(fn, inputs, format)
    driver.run(built, inputs, f"--cache_dir={tmp_path}")
    (entry,) = tmp_path.iterdir()
    stored = entry.stat().st_ino
    loaded = driver.run(built, inputs, f"--cache_dir={tmp_path}")
    assert_same(loaded, fn(**inputs), tolerance=0)
    # It was not replaced, and the weights lie whole in it, after the proto.
    content = entry.read_bytes()
    proto_end = 104 + struct.unpack_from("<Q", content, 88)[0]
    assert entry.stat().st_ino == stored and table.tobytes() in content[proto_end:]


def test_an_entry_has_its_documented_layout(driver, tmp_path):
    table = np.arange(256 * 280, dtype="f").reshape(256, 280)
    built = driver.build(lambda x: ((jnp.eye(256)[1] * x) @ table)[3], {"x": "f32[]"})
    arguments = (built.binary, "x=0.5", f"--cache_dir={tmp_path}", "--stats")
    driver.command(*arguments)
    (path,) = tmp_path.glob("*.rules_jax_cache")
    stored = path.read_bytes()
    executable = stored[88:]

    def entry(microseconds):
        start = b"rules_jax.cache1" + struct.pack("<Q", microseconds)
        checksum = hashlib.sha256(start + path.stem.encode() + executable).hexdigest()
        return start + checksum.encode() + executable

    assert stored == entry(struct.unpack_from("<Q", stored, 16)[0])
    proto_size, constants = struct.unpack_from("<QQ", executable)
    assert (constants, executable[16 + proto_size :]) == (1, table.tobytes())
    path.write_bytes(entry(1_000_000_000))
    result, stats = driver.command(*arguments).out.splitlines()
    assert float(result.split("=")[1]) == table[1, 3] / 2
    assert 900 < json.loads(stats)["compile_time_saved_sec"] < 1000


def test_the_program_its_sizes_and_its_options_change_the_key(driver, doubling, tmp_path):
    other = driver.build(lambda x: x + x, {"x": "f32[n]"}, "STABLEHLO")
    for expected in ("cache_misses", "cache_hits"):
        assert ask(driver, doubling, tmp_path) == expected
        assert ask(driver, doubling, tmp_path, "--threads=1") == expected
        assert ask(driver, other, tmp_path) == expected
    assert_same(
        driver.run(other, {"x": np.ones(3, "f")}, f"--cache_dir={tmp_path}"), np.full(3, 2, "f")
    )
    assert len(list(tmp_path.iterdir())) == 4


def test_the_cores_are_part_of_the_key(doubling, tmp_path):
    cores = os.sched_getaffinity(0)
    for allowed in (cores, {min(cores)}):
        process(
            doubling, tmp_path, preexec_fn=lambda a=allowed: os.sched_setaffinity(0, a)
        ).communicate()
    assert len(list(tmp_path.iterdir())) == min(len(cores), 2)


def test_nothing_is_made_until_an_executable_can_be_stored(driver, tmp_path):
    graph = driver.build(lambda x: 2 * x, {"x": "f32[2]"}, "TF")
    assert ask(driver, graph, tmp_path / "cache") is None
    open_sizes = driver.build(lambda x: 2 * x, {"x": "f32[n]"}, "STABLEHLO")
    assert (
        driver.command(open_sizes.binary, "--signature", f"--cache_dir={tmp_path}/cache").status
        == 0
    )
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "flag",
    ["--cache_min_compile_seconds=1000", "--cache_min_entry_bytes=1M", "--cache_max_bytes=10"],
)
def test_thresholds(driver, doubling, tmp_path, flag):
    assert ask(driver, doubling, tmp_path, flag) == "cache_skipped"
    assert not list(tmp_path.iterdir())


def test_a_bad_entry_is_replaced(driver, doubling, tmp_path):
    ask(driver, doubling, tmp_path)
    (entry,) = tmp_path.iterdir()
    whole, rng = entry.read_bytes(), np.random.default_rng(0)
    flipped = [
        whole[:i] + bytes([whole[i] ^ 4]) + whole[i + 1 :]
        for i in (0, 17, 30, *rng.integers(len(whole), size=8))
    ]
    for damaged in (b"", whole[:50], whole[:-1], whole + b"\0", *flipped):
        entry.write_bytes(damaged)
        assert [ask(driver, doubling, tmp_path) for _ in range(2)] == ["cache_misses", "cache_hits"]


def test_a_full_disk(doubling, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    assert outcome(process(doubling, tmp_path, preexec_fn=limit).communicate()[0]) == "cache_errors"
    assert not list(tmp_path.iterdir())


def test_a_directory_that_cannot_be_written(driver, doubling, tmp_path):
    (tmp_path / "file").touch()
    assert ask(driver, doubling, tmp_path / "file/cache") == "cache_errors"
    assert ask(driver, doubling, "/proc/self") == "cache_errors"


def test_racing_processes(driver, doubling, tmp_path):
    for racer in [process(doubling, tmp_path / "cache") for _ in range(3)]:
        assert outcome(racer.communicate()[0]) in ("cache_misses", "cache_hits")
    assert ask(driver, doubling, tmp_path / "cache") == "cache_hits"


def test_a_directory_that_anyone_may_write_to(driver, doubling, tmp_path):
    tmp_path.chmod(0o777)
    reply = driver.command(doubling.binary, "x=[1,2]", f"--cache_dir={tmp_path}")
    assert reply.status == 1 and "chmod o-w" in reply.error and not list(tmp_path.iterdir())


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_any_number_of_threads_gives_jaxs_numbers(driver, threads):
    def large(a):
        image = jax.lax.conv(a[None, None], a[None, None, :5, :5], (1, 1), "SAME")
        return jnp.tanh(a @ a / 300), image.mean(), jnp.sort(a)

    inputs = {"a": np.random.default_rng(0).normal(size=(300, 300)).astype("f")}
    built = driver.build(large, {"a": "f32[300,300]"})
    assert_same(driver.run(built, inputs, f"--threads={threads}"), jax.jit(large)(inputs["a"]))

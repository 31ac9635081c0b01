"""The cart-pole on a Cortex-M4 with no operating system, against jax.jit."""

import re

import jax
import numpy as np
import pytest

from models import cartpole
from tests.toolchains.programs import emulate, readelf

RAM_ADDRESS = 0x20000000


def closed_loop(ticks):
    """The angle, the position and the force at each tick."""

    def tick(carried, _):
        state, plan = carried
        decided = cartpole.control(state, plan)
        following = cartpole.simulate(state, decided["force"])
        return (following, decided["plan"]), (state[1], state[0], decided["force"])

    start = (np.array([0, 0.2, 0, 0], "f4"), np.zeros(25, "f4"))
    return np.stack(jax.jit(lambda start: jax.lax.scan(tick, start, length=ticks)[1])(start), 1)


def segments(program):
    """The address of each at run time, and its bytes in flash."""
    lines = re.findall(r"LOAD +\S+ (\S+) \S+ (\S+)", readelf("firmware", program, "-l"))
    return [[int(number, 16) for number in line] for line in lines]


def test_the_controller_follows_jax_and_balances_the_pole():
    done = emulate("firmware", "firmware")
    assert done.returncode == 0, done.stdout + done.stderr
    printed = np.array([re.findall(r"-?\d+", line) for line in done.stdout.splitlines()], int)
    assert list(printed[:, 0]) == list(range(0, 3001, 250))
    expected = closed_loop(3001)[printed[:, 0]]
    np.testing.assert_allclose(printed[:, 1:] / 1e6, expected, rtol=1e-5, atol=1e-5)


def test_the_rollout_follows_jax(tmp_path):
    state = np.array([0.3, -0.1, 0.2, 0.4], "f4")
    forces = np.random.default_rng(0).normal(size=100).astype("f4")
    state.tofile(tmp_path / "state")
    forces.tofile(tmp_path / "forces")
    done = emulate("firmware", "rollout_firmware", "state", "forces", "out", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    states = np.fromfile(tmp_path / "out", "f4").reshape(100, 4)
    np.testing.assert_allclose(states, jax.jit(cartpole.rollout)(state, forces), 1e-5, 1e-6)


def test_the_rollout_takes_under_32_kb_of_flash():
    assert 1000 < sum(in_flash for _, in_flash in segments("rollout_firmware")) < 32_000


@pytest.mark.parametrize("program", ["firmware", "rollout_firmware"])
def test_there_is_no_heap_and_no_constant_is_copied_to_ram(program):
    symbols = readelf("firmware", program, "--syms")
    assert re.search(r" main\n", symbols)
    assert not re.search("malloc|sbrk|_Znw|_Zna", symbols)
    assert [copied for address, copied in segments(program) if address >= RAM_ADDRESS] == [0]

"""Times the retargeted IR against XLA's own object, both compiled for x86-64.

No other target's hardware is at hand, so this is our only measure of the retargeted code's speed.
"""

import dataclasses
import json
import os
import statistics
import tempfile

import numpy as np

from benchmarks import measure
from benchmarks.speed import models
from jax_to_ir.native import targets
from jax_to_ir.parity import reference
from jax_to_ir.signature.shapes import ArraySpec
from models import cartpole, mlp
from tests.support.driver import Driver, assert_same

ROUNDS = 21
# The IR is made for 128-bit vectors, which the first has, like the targets that use the IR.
CPUS = ["x86-64-v2", "x86-64-v3"]
WORK = [
    (mlp.predict, {"x": (1, 64)}),
    (cartpole.rollout, {"state": (4,), "forces": (100,)}),
    (cartpole.cost_and_gradient, {"state": (4,), "forces": (100,)}),
    (models.kalman, {"measurements": (100, 3)}),
    (models.gru, {"x": (50, 32)}),
    (models.convnet, {"x": (1, 32, 32, 3)}),
    (models.softmax, {"x": (128, 1000)}),
    (models.layer_norm, {"x": (128, 768)}),
    (models.mixer, {"x": (2, 49, 160)}),
    (models.decoder, {"x": (1, 48, 256)}),
    (models.particles, {"x": (96, 3)}),
]


def ratios(driver, fn, shapes, target):
    rng = np.random.default_rng(0)
    inputs = {n: reference.random_array(rng, ArraySpec("f32", s)) / 8 for n, s in shapes.items()}
    program = driver.build(fn, inputs)
    own = driver.build_library(program, cpu=target)
    retargeted = driver.build_library(program, cpu=dataclasses.replace(target, is_retargeted=True))
    for ours, xlas in zip(
        *(driver.run(b, inputs).values() for b in (retargeted, own)), strict=True
    ):
        assert_same({"out": ours}, xlas, tolerance=1e-3)
    arguments = [*driver.assignments(inputs), "--benchmark=0.03"]

    def time(built):
        return json.loads(driver.command(built.binary, *arguments).out)["median_us"]

    return [time(retargeted) / time(own) for _ in range(ROUNDS)]


def main():
    os.sched_setaffinity(0, measure.pinned_cores(1))
    print("Each cell is the median ratio, and its quartiles.\n")
    print(f"| function | {' | '.join(CPUS)} |\n|---|{'---:|' * len(CPUS)}")
    with tempfile.TemporaryDirectory() as directory:
        driver = Driver(directory)
        for fn, shapes in WORK:
            columns = [ratios(driver, fn, shapes, targets.TARGETS[cpu]) for cpu in CPUS]
            cells = [
                "{1:.2f} ({0:.2f} to {2:.2f})".format(*statistics.quantiles(c)) for c in columns
            ]
            print(f"| {fn.__name__} | {' | '.join(cells)} |", flush=True)
        driver.close()


if __name__ == "__main__":
    main()

"""Judges functions by a NumPy model of each, which shares no fault with XLA or with jax.jit."""

import dataclasses
from collections.abc import Callable

import jax
import numpy as np

from jax_to_ir.parity import npy_files
from tests.differential import reach
from tests.differential.judge import WrongResultError
from tests.support.driver import widened

_DRAWS = 3


@dataclasses.dataclass
class Modelled:
    description: str
    # Both take a list of arrays, and return one. The model may mask what has no single answer.
    fn: Callable
    model: Callable
    # Makes that list with a NumPy generator.
    draw: Callable
    # Relative to the largest result, or with `is_elementwise` to each result.
    tolerance: float = 1e-5
    is_elementwise: bool = False

    def check(self, ours, operands):
        with np.errstate(all="ignore"):
            expected = self.model(operands)
        is_open = np.ma.getmaskarray(expected)
        expected = np.asarray(expected)
        if ours.shape != expected.shape:
            raise WrongResultError(f"{self.description} is {ours.shape}, not {expected.shape}")
        ours, expected = (widened(npy_files.widen(each)) for each in (ours, expected))
        scale = 0 if self.is_elementwise else np.abs(expected[np.isfinite(expected)]).max(initial=0)
        tolerance = self.tolerance if np.issubdtype(ours.dtype, np.inexact) else 0
        is_right = is_open | np.isclose(
            ours, expected, tolerance, tolerance * scale, equal_nan=True
        )
        if not is_right.all():
            at = tuple(map(int, np.argwhere(~is_right)[0]))
            raise WrongResultError(f"{self.description} at {at} is {ours[at]}, not {expected[at]}")


@dataclasses.dataclass
class ModelledProgram:
    """Several functions in one program, which saves compilations."""

    seed: int
    functions: list[Modelled]
    target: dict

    def __str__(self):
        return "\n    ".join([f"{self.target}", *(each.description for each in self.functions)])

    def move_to(self, platform):
        self.target = {"cpu": platform}

    def judge(self, driver):
        """Runs it through Program and as a native library, and returns what that reached."""
        draws = [self._operands(draw) for draw in range(_DRAWS)]

        def fn(operands):
            return [each.fn(own) for each, own in zip(self.functions, operands, strict=True)]

        types = {"operands": jax.tree.map(jax.typeof, draws[0])}
        program = driver.build(fn, types, trial_compile=False, with_text=False)
        self._check(driver, "through Program", program, draws)
        library = driver.build_library(program, **self.target)
        self._check(driver, "natively", library, draws)
        return reach.of_library(library)

    def _operands(self, draw):
        rng = np.random.default_rng([self.seed, draw])
        return [each.draw(rng) for each in self.functions]

    def _check(self, driver, how, built, draws):
        for operands in draws:
            results = driver.run(built, {"operands": operands}).values()
            for each, ours, own in zip(self.functions, results, operands, strict=True):
                try:
                    each.check(ours, own)
                except WrongResultError as error:
                    raise WrongResultError(f"{how}, {error}") from None


def random_target(rng):
    return {"cpu": rng.choice(["x86-64-v2", "x86-64-v3"]), "threads": rng.choice([1, 1, 2])}

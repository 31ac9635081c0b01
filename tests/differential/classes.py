"""Classes whose methods read the same loaded weights, each in its own way."""

import functools
import random

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jax_to_ir.export.weights import safetensors_files
from jax_to_ir.export.weights.stored import StoredArray
from jax_to_ir.signature import pytrees
from tests.differential import numpy_models as models
from tests.differential import reach, sizes
from tests.differential.judge import WrongResultError
from tests.differential.modelled import Modelled, random_target


def convolve(xp, x, kernel):
    """It takes the rows as the pixels of an image that is 8 wide."""
    image = xp.concatenate([x] * 8).reshape(1, len(x), 8, -1)
    if xp is np:
        return models.convolved(image, kernel)[0, :, 1]
    layout = ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(image, kernel, (1, 1), "SAME", None, None, layout)[0, :, 1]


def through_stack(xp, x, stack):
    if xp is np:
        return functools.reduce(lambda x, w: np.tanh(x @ w), stack, x)
    return lax.scan(lambda x, w: (jnp.tanh(x @ w), None), x, stack)[0]


def attend(xp, x, p):
    softmax = models.softmax if xp is np else jax.nn.softmax
    return softmax(x @ p["table"].T) @ p["table"]


# Each keeps the shape of x, which is [rows, width]. `xp` is NumPy or jax.numpy.
LAYERS = {
    "dense": lambda xp, x, p: xp.maximum(x @ p["w"] + p["b"], 0),
    "transposed": lambda xp, x, p: x @ p["w"].T,
    "on the left": lambda xp, x, p: (p["w"] @ x.T).T,
    "symmetrized": lambda xp, x, p: x @ (p["w"] + p["w"].T),
    "halves": lambda xp, x, p: x[:, ::2] @ p["w"][::2] + x[:, 1::2] @ p["w"][1::2],
    "elementwise": lambda xp, x, p: x * p["w"][0] + p["w"].sum(0),
    "lookup": lambda xp, x, p: x + p["table"][xp.arange(len(x)) * 7 % len(p["table"])],
    "attention": attend,
    "bf16": lambda xp, x, p: x @ p["half"].astype(x.dtype),
    "bf16 transposed": lambda xp, x, p: x @ p["half"].astype(x.dtype).T,
    "int8": lambda xp, x, p: xp.tanh(x @ (p["bytes"].astype(x.dtype) * p["scales"])),
    "convolution": lambda xp, x, p: convolve(xp, x, p["kernel"]),
    "masked convolution": lambda xp, x, p: convolve(
        xp, x, p["kernel"] * np.tri(3, dtype="f4")[..., None, None]
    ),
    "scan": lambda xp, x, p: through_stack(xp, x, p["stack"]),
    "one of a stack": lambda xp, x, p: x @ p["stack"][1],
}


class ClassProgram:
    def __init__(self, seed):
        rng, numbers = random.Random(seed), np.random.default_rng(seed)
        self.seed, self.target = seed, random_target(rng)
        self.width = width = sizes.size(rng, 130, 8)

        def normal(*shape):
            return numbers.standard_normal(shape, np.float32) / np.float32(width**0.5)

        self.weights = {
            "w": normal(width, width),
            "b": normal(width),
            "table": normal(sizes.size(rng, 300, 8), width),
            "half": normal(width, width).astype(jnp.bfloat16),
            "bytes": numbers.integers(-128, 128, (width, width), np.int8),
            "scales": normal(width) / 64,
            "kernel": normal(3, 3, width, width) / 3,
            "stack": normal(3, width, width),
        }
        self.methods = {
            f"Method{number}": (sizes.size(rng, 40), rng.choices(list(LAYERS), k=rng.randint(1, 4)))
            for number in range(rng.randint(2, 3))
        }

    def __str__(self):
        return f"{self.target}, width {self.width}, rows and layers {list(self.methods.values())}"

    def move_to(self, platform):
        """The emulators' runner calls only a library with one `program`."""
        self.methods = {}

    def judge(self, driver):
        if not self.methods:
            return {}
        path = save(self.weights, driver.new_directory() / "weights.safetensors")
        options = {"weights": {"params": str(path)}, "embed_weights": False, "with_text": False}
        programs = {
            name: driver.build(
                functools.partial(_apply, jnp, layers),
                {"x": f"f32[{rows},{self.width}]"},
                **options,
            )
            for name, (rows, layers) in self.methods.items()
        }
        methods = driver.build_class(programs, **self.target)
        for name, (rows, layers) in self.methods.items():
            x = np.random.default_rng(self.seed).standard_normal((rows, self.width), np.float32)
            model = functools.partial(_apply, np, layers, self.weights)
            modelled = Modelled(name, None, model, None, tolerance=1e-4)
            ways = {
                "through Program": (programs[name], []),
                "natively": (methods[name], [f"--method={name}"]),
            }
            for how, (built, flags) in ways.items():
                ours = driver.run(built, {"x": x}, f"--weights={path}", *flags)["out"]
                try:
                    modelled.check(ours, x.astype("f8"))
                except WrongResultError as error:
                    raise WrongResultError(f"{how}, {error}") from None
        return reach.of_plan(methods[name].plan)


def save(weights, path):
    arrays = [
        StoredArray(key, pytrees.spec_of(array, key), array.copy) for key, array in weights.items()
    ]
    safetensors_files.write(arrays, path)
    return path


def _apply(xp, layers, params, x):
    for layer in layers:
        x = LAYERS[layer](xp, x, params)
    return x

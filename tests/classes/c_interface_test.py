"""Classes called through their C interface, with weights in every form."""

import ctypes
import subprocess

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import checkify
from safetensors.numpy import save_file

from jax_to_ir.native.plan import steps
from tests.support.driver import CXX_FLAGS, ROOT, assert_same, leaves_by_name

ctypes.CDLL(ROOT / "tests/classes/libruntime.so", ctypes.RTLD_GLOBAL)
RNG = np.random.default_rng(0)


def struct(**fields):
    return type("Struct", (ctypes.Structure,), {"_fields_": list(fields.items())})


Text, Size, Address, Many = ctypes.c_char_p, ctypes.c_size_t, ctypes.c_void_p, ctypes.POINTER
Buffer = struct(data=Address, bytes=Size)
Context = struct(scratch=Address, weights=Address, pool=Address)
Arrays = Many(struct(name=Text, dtype=Text, rank=Size, shape=Many(ctypes.c_int64), bytes=Size))
Call = ctypes.CFUNCTYPE(Text, Many(Context), Many(Buffer), Many(Buffer))
Method = struct(
    name=Text, num_inputs=Size, inputs=Arrays, num_outputs=Size, outputs=Arrays, call=Call
)
Class = struct(name=Text, scratch_bytes=Size, num_methods=Size, methods=Many(Method))


def buffers(arrays):
    return (Buffer * len(arrays))(*(Buffer(array.ctypes.data, array.nbytes) for array in arrays))


def misaligned(array):
    """A copy that starts one element past a multiple of 64 bytes."""
    memory = np.empty(array.nbytes + 128, "u1")
    start = -memory.ctypes.data % 64 + array.itemsize
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


class Library:
    def __init__(self, driver, methods, params, embed):
        """`methods` has each one's function and inputs."""
        path = driver.new_directory() / "weights.safetensors"
        save_file(params, path)
        options = {"weights": {"params": str(path)}, "embed_weights": embed, "trial_compile": False}
        programs = {
            name: driver.build(fn, jax.tree.map(jax.typeof, inputs), **options)
            for name, (fn, inputs) in methods.items()
        }
        directory, self.plan = driver.generate_class(programs)
        files = ["f.cc", *(file.name for file in directory.glob("*.o"))]
        command = ["g++", *CXX_FLAGS, "-shared", "-fPIC", "-o", "f.so", *files]
        subprocess.run(command, cwd=directory, check=True)
        library = ctypes.CDLL(directory / "f.so")
        library.Tested_describe.restype = Many(Class)
        info = library.Tested_describe().contents
        self.methods = {m.name.decode(): m for m in info.methods[: info.num_methods]}
        self.scratch, weights = np.full(info.scratch_bytes, 0xFF, "u1"), Address()
        if not embed:
            library.Tested_load_weights.restype = Text
            paths = (Text * 1)(bytes(path))
            assert library.Tested_load_weights(paths, Size(1), ctypes.byref(weights)) is None
        self.context = Context(self.scratch.ctypes.data, weights)

    def call(self, name, inputs, outputs):
        return self.methods[name].call(self.context, buffers(inputs), buffers(outputs))

    def run(self, name, inputs):
        method, given = self.methods[name], leaves_by_name(inputs)
        arrays = [misaligned(given[i.name.decode()]) for i in method.inputs[: method.num_inputs]]
        dtypes = {b"f32": "f4", b"s32": "i4"}
        outputs = {
            o.name.decode(): misaligned(np.zeros(o.shape[: o.rank], dtypes[o.dtype]))
            for o in method.outputs[: method.num_outputs]
        }
        assert self.call(name, arrays, list(outputs.values())) is None
        return outputs


def checked(driver, methods, params, embed=False):
    library = Library(driver, methods, params, embed)
    for name, (fn, inputs) in methods.items():
        expected = jax.jit(lambda p, inputs, fn=fn: fn(params=p, **inputs))(params, inputs)
        assert_same(library.run(name, inputs), expected, 1e-5)
    return library


def stored_bytes(library):
    return len(library.plan.constants) + library.plan.weights_bytes


def normal(*shape, dtype="f4"):
    return (RNG.normal(size=shape) / 8).astype(dtype)


def at_batches(fn, width, batches=(1, 2, 32)):
    return {f"Batch{size}": (fn, {"x": normal(size, width)}) for size in batches}


@pytest.mark.parametrize("embed", [False, True])
def test_methods_of_any_batch_share_one_packed_copy(driver, embed):
    def fn(params, x):
        return jnp.tanh(x @ params["a"] + params["bias"]) @ params["b"].T

    params = {"a": normal(80, 128), "bias": normal(128), "b": normal(96, 128)}
    library = checked(driver, at_batches(fn, 80), params, embed)
    assert stored_bytes(library) < 1.02 * sum(array.nbytes for array in params.values())
    assert [gemm.is_packed for gemm in library.plan.steps_of(steps.Gemm)] == [True] * 6


@pytest.mark.parametrize("embed", [False, True])
def test_an_embedding_that_also_gives_the_logits_is_stored_once(driver, embed):
    def fn(params, tokens):
        return jnp.tanh(params["table"][tokens]) @ params["table"].T

    methods = {f"Length{n}": (fn, {"tokens": np.arange(n, dtype="i4") + 7}) for n in (1, 16)}
    params = {"table": normal(300, 64)}
    assert stored_bytes(checked(driver, methods, params, embed)) < 1.02 * params["table"].nbytes


@pytest.mark.parametrize(("dtype", "stored"), [("f2", 4 * 80 * 128), ("i1", 80 * 128 + 4 * 128)])
def test_what_depends_only_on_weights_is_computed_once_when_they_load(driver, dtype, stored):
    """Weights in int8 stay narrow, beside their scales."""

    def fn(params, x):
        return x @ (params["w"].astype("f4") * params["scales"])

    params = {"w": RNG.integers(-9, 9, (80, 128)).astype(dtype), "scales": normal(128)}
    library = checked(driver, at_batches(fn, 80, (1, 32)), params)
    assert stored_bytes(library) == stored
    assert [[type(s) for s in e.steps] for e in library.plan.entry_points] == [[steps.Matmul]] * 2


@pytest.mark.parametrize("embed", [False, True])
def test_the_weights_of_an_integer_matmul_stay_bytes(driver, embed):
    def fn(params, x):
        return jnp.dot(x, params["w"], preferred_element_type="i4")

    methods = {f"Rows{m}": (fn, {"x": RNG.integers(-128, 128, (m, 256), "i1")}) for m in (1, 9)}
    params = {"w": RNG.integers(-128, 128, (256, 320), "i1")}
    assert stored_bytes(checked(driver, methods, params, embed)) == params["w"].nbytes


def test_weights_that_differ_only_in_a_slice_are_not_confused(driver):
    def part(start):
        return lambda params, x: x @ params["w"][:, start : start + 64]

    methods = {f"From{start}": (part(start), {"x": normal(8, 40)}) for start in (0, 1)}
    checked(driver, methods, {"w": normal(40, 65)})


def test_every_kind_of_gemm_is_packed_when_it_loads(driver):
    def fn(params, image, x, bytes):
        return (
            jax.lax.conv_general_dilated(
                image, params["kernel"], (1, 1), "SAME", None, None, None, 2
            ),
            jnp.einsum("bmk,bnk->bmn", x, params["heads"]),
            jnp.dot(bytes, params["int8"], preferred_element_type="i4"),
            jnp.dot(bytes, params["int8_rows"].T, preferred_element_type="i4"),
        )

    def int8(*shape):
        return RNG.integers(-128, 128, shape, "i1")

    params = {"kernel": normal(36, 8, 3, 3), "heads": normal(3, 21, 33)}
    params |= {"int8": int8(67, 35), "int8_rows": int8(35, 67)}
    inputs = {"image": normal(1, 16, 9, 9), "x": normal(3, 16, 33), "bytes": int8(16, 67)}
    library = checked(driver, {"All": (fn, inputs)}, params)
    assert [gemm.is_packed for gemm in library.plan.steps_of(steps.Gemm)] == [True] * 4


def test_weights_in_loops_results_and_donations_stay_as_they_were_loaded(driver):
    def loop(params, x):
        return jax.lax.scan(lambda h, row: (jnp.tanh(h @ params["w"].T + row), h), x, x)

    train = jax.jit(lambda params, x: {"w": params["w"] - x.T @ x}, donate_argnums=0)
    inputs = {"x": normal(16, 160)}
    methods = {
        "Train": (train, inputs),
        "Echo": (lambda params, x: (params, x), inputs),
        "Loop": (loop, inputs),
    }
    checked(driver, methods, {"w": normal(160, 160)})


def test_a_returned_error_is_the_message_and_no_output(driver):
    fn = checkify.checkify(lambda params, x: jnp.log(x * params["w"]), checkify.float_checks)
    methods = {"Log": (lambda params, x: fn(params, x), {"x": np.ones(2, "f4")})}
    library, out = Library(driver, methods, {"w": np.array(2, "f4")}, True), np.zeros(2, "f4")
    assert library.call("Log", [np.float32([1, 4])], [out]) is None
    np.testing.assert_allclose(out, np.log([2, 8]), 1e-6)
    assert b"nan generated by primitive: log" in library.call("Log", [np.float32([1, -4])], [out])


@pytest.mark.parametrize("count", [20, 50])  # Those are sorted in different ways.
def test_many_buffers_in_any_order_and_overlap(driver, count):
    def fn(params, xs):
        return [xs[-1 - i] * params["w"] + i for i in range(len(xs))]

    methods = {"Turn": (fn, {"xs": [np.zeros(16, "f4")] * count})}
    library = Library(driver, methods, {"w": np.array(2, "f4")}, embed=True)
    for _ in range(200):
        memory = misaligned(RNG.integers(1, 99, 2048).astype("f4"))[15:]
        step = RNG.choice([1, 16])
        inputs = [memory[i : i + 16] for i in RNG.integers(0, 1900 // step, count) * step]
        starts = RNG.permutation(60)[:count] * 32 + RNG.integers(0, 2, count) * step
        expected = memory.copy()
        for i, start in enumerate(starts):
            expected[start : start + 16] = inputs[-1 - i] * 2 + i
        assert library.call("Turn", inputs, [memory[i : i + 16] for i in starts]) is None
        np.testing.assert_array_equal(memory, expected)

    outputs = [np.zeros(16, "f4") for _ in range(count)]
    assert library.call("Turn", [*inputs[:19], np.ones(16), *inputs[20:]], outputs) == (
        b'Turn: "xs.19" has 32 elements, but f32[16] has 16'
    )
    message = library.call("Turn", inputs, [*outputs[:19], outputs[3], *outputs[20:]])
    assert b'"out.3"' in message and b'"out.19"' in message


@pytest.mark.parametrize("shape", [(64, 64), (67, 131), (2051, 3), (2, 2050)])
def test_a_matrix_that_is_not_packed_multiplies_a_vector_from_either_side(driver, shape):
    def fn(params, x, y):
        bias, matrix = params["bias"], params["matrix"]
        return jax.nn.relu(x @ matrix + bias), matrix @ y, y[None] @ matrix.T

    inputs = {"x": normal(shape[0]), "y": normal(shape[1])}
    params = {"bias": normal(shape[1]), "matrix": normal(*shape)}
    library = checked(driver, {"Both": (fn, inputs)}, params)
    assert {matmul.is_packed for matmul in library.plan.steps_of(steps.Matmul)} == {False}

"""What C++ could not run fails the build, at the user's line."""

import importlib.util
import inspect

import jax
import jax.numpy as jnp
import pytest
from jax.experimental import checkify, io_callback

from jax_to_ir.errors import UserError


def logging(x):
    y = x + 1
    jax.debug.callback(print, y)  # here
    return y


def ordered_logging(x):
    jax.debug.callback(print, x, ordered=True)  # here
    return x


def pure(x):
    return jax.pure_callback(lambda value: value, x, x)  # here


def impure(x):
    return io_callback(lambda value: value, x, x)  # here


def in_a_loop(x):
    def body(carry, _):
        jax.debug.callback(print, carry)  # here
        return carry * 2, None

    return jax.jit(lambda start: jax.lax.scan(body, start, length=3)[0])(x)


def undeclared(x):
    return jax.ffi.ffi_call("my_kernel", x)(x)  # here


def marked_line(fn):
    lines, first = inspect.getsourcelines(fn)
    return first + next(i for i, line in enumerate(lines) if line.endswith("# here\n"))


@pytest.mark.parametrize("fn", [logging, ordered_logging, pure, impure, in_a_loop, undeclared])
def test_the_message_starts_with_the_line(driver, format, fn):
    with pytest.raises(UserError) as refusal:
        driver.build(fn, {"x": "f32[3]"}, format)
    message = str(refusal.value)
    assert (
        message.startswith(f"tests/export/refusals_test.py:{marked_line(fn)}: ")
        and "\n" not in message
    )
    assert ('"my_kernel": ' if fn is undeclared else "a callback into Python") in message


@pytest.mark.parametrize(
    "call", ["jax.debug.callback(print, x)", "x = jax.ffi.ffi_call('k', x)(x)"]
)
def test_inside_a_library(driver, tmp_path, call):
    source = tmp_path / "site-packages" / "library.py"
    source.parent.mkdir()
    source.write_text(
        f"import jax\n@jax.jit\ndef inner(x):\n  {call}\n  return x\n"
        "def deep(x, n):\n  return deep(x, n - 1) if n else inner(x)\n"
    )
    spec = importlib.util.spec_from_file_location("library", source)
    library = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(library)

    def fn(x):
        return library.deep(x, 30) + 1  # here

    with pytest.raises(UserError) as refusal:
        driver.build(fn, {"x": "f32[3]"})
    assert str(refusal.value).startswith(f"tests/export/refusals_test.py:{marked_line(fn)}: ")
    assert "(inside site-packages/library.py:4)" in str(refusal.value)
    assert ("the package library makes a callback" in str(refusal.value)) == ("print" in call)
    assert "Remove it" not in str(refusal.value)


def test_a_check_in_a_mapped_while_loop(driver):
    def halve(x):
        checkify.check(x < 100, "too large")
        return x / 2

    def fn(x):  # here
        return jax.vmap(lambda start: jax.lax.while_loop(lambda x: x > 1, halve, start))(x)

    with pytest.raises(UserError, match=f"refusals_test.py:{marked_line(fn)}: .*error.throw"):
        driver.build(fn, {"x": "f32[3]"})


def test_an_operation_that_jax_cannot_lower(driver, format):
    def fn(x):
        y = x + 1
        return jax.lax.dot(y, y, precision="ANY_F8_ANY_F8_F32")  # here

    with pytest.raises(UserError, match=f"tests/export/refusals_test.py:{marked_line(fn)}: "):
        driver.build(fn, {"x": "f8e4m3fn[3,3]"}, format)


def test_an_operation_that_crashes_xla(driver):
    def fn(x, y):  # here
        return jnp.concatenate([x, y])

    with pytest.raises(UserError, match=f"refusals_test.py:{marked_line(fn)}: .*XLA crashed"):
        driver.build(fn, {"x": "s2[3,5]", "y": "s2[3,5]"})


def test_state_that_would_outlive_a_call(driver):
    total = jax.new_ref(jnp.zeros(3))

    def fn(x):  # here
        total[...] += x
        return total[...]

    with pytest.raises(UserError, match=f"refusals_test.py:{marked_line(fn)}: .*jax.Ref"):
        driver.build(fn, {"x": "f32[3]"})


def test_a_declared_custom_call_needs_its_handler(driver):
    with pytest.raises(UserError, match="needs the custom call my_kernel"):
        driver.build(undeclared, {"x": "f32[3]"}, custom_calls={"my_kernel": "MyKernel"})

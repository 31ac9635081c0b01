import pytest

from jax_to_ir.errors import UserError
from jax_to_ir.native.objects.thumb_stack import LIBRARY_CALL_BYTES, deepest


def function(name, *instructions):
    return f"{name}:\n" + "".join(f"\t{line}\n" for line in instructions) + ".Lfunc_end0:\n"


def test_a_frame_is_all_that_lowers_the_stack_pointer():
    frame = function(
        "kernel",
        "push.w\t{r4, r5, lr}",
        "vpush\t{d8, d9}",
        "str\tr11, [sp, #-4]!",
        "sub.w\tsp, sp, #4096",
        "sub\tsp, #8",
        "bfc\tr4, #0, #6",
        "sub\tr0, #1000",
        "bne\t.LBB0_1",
        "bx\tlr",
    )
    assert deepest(frame) == 12 + 16 + 4 + 4096 + 8 + 64


def test_a_call_adds_the_deepest_callee():
    callees = function("small", "sub\tsp, #8") + function("large", "sub\tsp, #16", "b\tsinf")
    caller = function("kernel", "push\t{lr}", "bl\tsmall", "bl\tlarge")
    assert deepest(callees + caller) == 4 + 16 + LIBRARY_CALL_BYTES


def test_a_frame_of_unknown_size_is_refused():
    with pytest.raises(UserError, match="no fixed size"):
        deepest(function("kernel", "sub\tsp, r4"))

"""Bounds the stack that Thumb code uses, from LLVM's assembly."""

import functools
import re

from jax_to_ir.errors import UserError

# For a function of libm or of the compiler's library. Reducing a large angle takes the most.
LIBRARY_CALL_BYTES = 1024

_FUNCTION = re.compile(r'^"?([^\s.@][^\s"]*)"?:.*?^\.Lfunc_end', re.MULTILINE | re.DOTALL)


def deepest(assembly: str) -> int:
    """The most bytes that a call of any of its functions takes. XLA's code has no recursion."""
    bodies = {function[1]: function[0] for function in _FUNCTION.finditer(assembly)}

    @functools.cache
    def depth(name: str) -> int:
        if name not in bodies:
            return LIBRARY_CALL_BYTES
        callees = re.findall(
            r'^\s+b[a-z]*(?:\.w)?\s+"?([^\s.][^\s"]*)"?$', bodies[name], re.MULTILINE
        )
        callees = [callee for callee in callees if not re.fullmatch(r"lr|r\d+", callee)]
        return _frame_bytes(bodies[name]) + max(map(depth, callees), default=0)

    return max(map(depth, bodies), default=0)


def _frame_bytes(body: str) -> int:
    """It adds up every instruction that lowers the stack pointer, whichever of them run."""
    total = 0
    for opcode, operands in re.findall(r"^\s+([a-z]+)\S*\s+([^@\n]*)", body, re.MULTILINE):
        if opcode.startswith(("push", "vpush")):
            total += sum(8 if name[0] == "d" else 4 for name in re.findall(r"\w+", operands))
        elif lowered := re.search(r"\[sp, #-(\d+)\]!", operands):
            total += int(lowered[1])
        elif opcode.startswith("sub") and operands.startswith("sp,"):
            if not (size := re.search(r"#(\d+)", operands)):
                raise UserError("a kernel's stack frame has no fixed size. Please report this")
            total += int(size[1])
        elif aligned := re.match(r"r4, #0, #(\d+)", operands if opcode == "bfc" else ""):
            total += 1 << int(aligned[1])  # This is how LLVM aligns the stack pointer.
    return total

"""The structs of cc_consumer/native/c_interface.h."""

import ctypes
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int64, c_size_t, c_void_p
from typing import Any

# The name of the first input of a method with symbolic dimensions.
SIZES = b"#sizes"


def _struct(name: str, /, **fields: Any) -> Any:
    return type(name, (ctypes.Structure,), {"_fields_": list(fields.items())})


Integers = POINTER(c_int64)
Context = _struct("Context", scratch=c_void_p, weights=c_void_p, pool=c_void_p)
ArrayInfo = _struct(
    "ArrayInfo", name=c_char_p, dtype=c_char_p, rank=c_size_t, shape=Integers, bytes=c_size_t
)
Dimensions = _struct(
    "Dimensions",
    count=c_int64,
    names=POINTER(c_char_p),
    upper_bounds=Integers,
    num_axes=c_size_t,
    shapes_at=CFUNCTYPE(c_char_p, Integers, Integers),
    sizes_of=CFUNCTYPE(None, Integers, Integers),
)
MethodInfo = _struct(
    "MethodInfo",
    name=c_char_p,
    num_inputs=c_size_t,
    inputs=POINTER(ArrayInfo),
    num_outputs=c_size_t,
    outputs=POINTER(ArrayInfo),
    # ctypes releases the GIL while it runs. Each buffer is two words.
    call=CFUNCTYPE(c_char_p, c_void_p, c_void_p, c_void_p),
)
ClassInfo = _struct(
    "ClassInfo",
    name=c_char_p,
    scratch_bytes=c_size_t,
    num_methods=c_size_t,
    methods=POINTER(MethodInfo),
    num_weights=c_size_t,
)

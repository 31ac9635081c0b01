"""The sizes and thresholds of cc_consumer/native/shared/constants.h, which explains them."""

import re

from jax_to_ir import source_tree

_HEADER = source_tree.ROOT / "cc_consumer/native/shared/constants.h"
_VALUES = {
    name: int(value)
    for name, value in re.findall(r"constexpr int64_t (\w+) = (\d+);", _HEADER.read_text())
}

ALIGNMENT = _VALUES["kAlignment"]
MAX_NARROW_COLUMNS = _VALUES["kMaxNarrowColumns"]
NARROW_RUN_LENGTH = _VALUES["kNarrowRunLength"]
WIDE_RUN_LENGTH = _VALUES["kWideRunLength"]
SORT_BYTES_PER_OPERAND = _VALUES["kSortBytesPerOperand"]
SORT_BYTES_PER_ELEMENT = _VALUES["kSortBytesPerElement"]
BOOKKEEPING_BYTES = _VALUES["kBookkeepingBytes"]
MAX_FFI_BUFFERS = _VALUES["kMaxFfiBuffers"]
RADIX_SORT_BYTES = _VALUES["kRadixSortBytes"]
SHARED_KEYS = _VALUES["kSharedKeys"]
SIZED_LEAF_BYTES = _VALUES["kSizedLeafBytes"]
MAX_DIMENSIONS = _VALUES["kMaxDimensions"]

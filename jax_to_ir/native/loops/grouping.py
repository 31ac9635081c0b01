"""Decides which operations are stored, and which are computed in the nests that read them."""

import collections
import dataclasses
from collections.abc import Callable, Container, Hashable

from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.loops import arithmetic, counting
from jax_to_ir.native.loops.clusters import Clusters
from jax_to_ir.native.loops.elements import padding_of
from jax_to_ir.native.loops.nests import UPDATES

# They only say where the elements of their operand are, or have none.
_VIEWS = ("broadcast", "dynamic-slice", "reverse", "slice", "transpose", "windows")
_SOURCES = ("iota", "size")
# A nest can read these in place, if it can be cut at their seams.
_JOINED = ("concatenate", "pad")
_ALWAYS_STORED = ("reduce", "reduce-window", *UPDATES)
_INDEXING = ("gather", "reshape")
_REPEATING = ("broadcast", "gather", "windows")
_CHEAP = frozenset(
    """abs add and bitcast-convert clamp compare convert imag maximum minimum multiply negate not or
    real select subtract""".split()  # noqa: SIM905
)
# A cheap operation may be computed for this many uses, and this many of them in a chain.
_MOST_USES, _MOST_RECOMPUTED = 4, 4
# Building the nodes recurses this deep.
_MOST_DEPTH = 160


@dataclasses.dataclass(frozen=True)
class _Use:
    """By one nest, at one position."""

    is_repeated: bool = False
    depth: int = 0
    recomputed: int = 0

    def joined(self, other: "_Use") -> "_Use":
        return _Use(*map(max, dataclasses.astuple(self), dataclasses.astuple(other)))


@dataclasses.dataclass(frozen=True)
class Groups:
    roots: list[Operation]
    fused: set[Operation]


def can_compute(operation: Operation) -> bool:
    if operation.opcode == "iota":
        return arithmetic.has_arithmetic(operation.dtype)
    is_known = operation.opcode in (*_VIEWS, *_SOURCES, *_JOINED, *_ALWAYS_STORED, *_INDEXING)
    return is_known or (bool(operation.operands) and arithmetic.is_computable(operation))


def gathers_elements(operation: Operation) -> bool:
    """Whether each of its elements has one index, at the same position."""
    is_single = set(operation.attributes.get("gather_slice_sizes", ())) == {1}
    return is_single and operation.operands[1].size == operation.size


def find(
    graph: Graph,
    is_ours: Callable[[Operation], bool],
    clusters: Clusters,
    stored: Container[Operation],
) -> Groups:
    """Of XLA's operations, a nest sees through those that cost nothing."""
    groups, needed = Groups([], set()), set(graph.roots)
    counters = counting.counters_in(graph)
    uses: dict[Operation, dict[Hashable, _Use]] = collections.defaultdict(dict)
    for operation in reversed(graph.operations):
        own = uses.pop(operation, {})
        if not is_ours(operation):
            needed.update(operation.operands)
            if operation.opcode in ("broadcast", "iota", "reshape") and can_compute(operation):
                groups.fused.add(operation)
            continue
        if _is_same_bytes(operation):
            groups.fused.add(operation)
            needed.update(operation.operands if operation in needed else ())
        elif operation.opcode in ("broadcast", *_SOURCES):
            groups.fused.add(operation)
            if operation in needed:
                groups.roots.append(operation)
                own[operation] = _Use()
        elif operation in counters:
            groups.fused.add(operation)
            groups.roots.extend([operation] * (operation in needed))
            own = {clusters.leader_of(operation): _Use()}
        elif operation in needed or operation in stored or not _may_be_fused(operation, own):
            groups.roots.append(operation)
            own = {clusters.leader_of(operation): _Use()}
        else:
            groups.fused.add(operation)
        for number, operand in enumerate(operation.operands):
            for key, use in _passed_on(operation, number, own).items():
                uses[operand][key] = use.joined(uses[operand].get(key, use))
    return groups


def _is_same_bytes(operation: Operation) -> bool:
    return operation.opcode == "reshape" and operation.size == operation.operands[0].size


def _is_once(uses: dict[Hashable, _Use]) -> bool:
    return len(uses) <= 1 and not any(use.is_repeated for use in uses.values())


def _may_be_fused(operation: Operation, uses: dict[Hashable, _Use]) -> bool:
    if operation.opcode in _ALWAYS_STORED or any(u.depth > _MOST_DEPTH for u in uses.values()):
        return False
    if operation.opcode in _JOINED:
        has_gaps = operation.opcode == "pad" and any(
            "interior_padding" in axis for axis in padding_of(operation)
        )
        return not (has_gaps or operation.touches_symbolic)
    if operation.opcode in _VIEWS or _is_once(uses):
        return True
    large = {o for o in operation.operands if o.shape and o.opcode not in ("broadcast", "iota")}
    is_cheap = operation.opcode in _CHEAP and len(large) <= 1 and len(uses) <= _MOST_USES
    return is_cheap and all(use.recomputed < _MOST_RECOMPUTED for use in uses.values())


def _passed_on(
    operation: Operation, number: int, uses: dict[Hashable, _Use]
) -> dict[Hashable, _Use]:
    """The uses of that operand."""
    opcode, is_smaller = operation.opcode, operation.operands[number].shape != operation.shape
    is_elementwise = arithmetic.is_computable(operation)
    if number == 1 and gathers_elements(operation):
        return {key: dataclasses.replace(use, depth=use.depth + 1) for key, use in uses.items()}
    keeps_position = is_elementwise or opcode in ("reduce", "reshape")
    is_index = (opcode, number) in (("gather", 1), ("scatter", 1))
    repeats = opcode in _REPEATING or is_index or (is_elementwise and is_smaller)
    is_recomputed = is_elementwise and not _is_once(uses)
    return {
        key if keeps_position else (key, operation, number): _Use(
            use.is_repeated or repeats, use.depth + 1, use.recomputed + is_recomputed
        )
        for key, use in uses.items()
    }

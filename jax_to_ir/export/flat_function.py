"""The user's function as one from a list of named arrays to another."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from jax_to_ir.errors import UserError, suggest
from jax_to_ir.export import checks, jax_internals, open_sizes, tensorflow_functions, user_function
from jax_to_ir.export.spec import Spec, repeated
from jax_to_ir.export.weights import checkpoints, matching
from jax_to_ir.export.weights.matching import Weight
from jax_to_ir.signature import dtypes, pytrees
from jax_to_ir.signature.shapes import ArraySpec

# Protobuf's limit is 2 GiB, and the operations need some of it.
MAX_EMBEDDED_BYTES = 2_000_000_000


@dataclasses.dataclass(frozen=True)
class Leaf:
    # The argument, "out", "check" or the new value of an argument, and then the keys inside it.
    path: tuple[str, ...]
    spec: ArraySpec
    weight: Weight | None = None
    # Whether the function gets it as a jax.Ref, whose last value is then an output.
    is_ref: bool = False

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @property
    def updated_path(self) -> tuple[str, ...]:
        """That of the output for a jax.Ref."""
        return f"new_{self.path[0]}", *self.path[1:]


class FlatFunction:
    """Takes and returns PRNG keys as their u32 data, and holds the constants."""

    def __init__(self, spec: Spec, nest_weights: bool = True) -> None:
        self.spec = spec
        self._annotations = pytrees.annotations_of(spec.fn)
        descriptions = dict(spec.input_shapes)
        names = [*descriptions, *(name for name in spec.weights if name not in descriptions)]
        self._call = user_function.bind(spec.fn, [*names, *spec.constants])
        if tensorflow_functions.is_one(spec.fn):
            self._call = tensorflow_functions.from_jax(spec, self._call)
        self._symbols: set[str] = set()
        self._arguments = {name: self._flatten(name, descriptions, nest_weights) for name in names}

        self.leaves = [
            leaf
            for leaves, _ in self._arguments.values()
            for leaf in leaves
            if isinstance(leaf, Leaf)
        ]
        self.inputs = [leaf for leaf in self.leaves if not (leaf.weight and spec.embed_weights)]
        # Known once it has been traced.
        self.outputs: list[Leaf] = []
        self.returns_a_tuple = False
        self.errors: list[checks.ErrorOutputs] = []
        # Set for a function that calls checkify.check. Its error then follows its results.
        self.functionalizes_checks = False
        self._check()

    def __call__(self, *arrays: Any) -> list[Any]:
        if not self.functionalizes_checks:
            return self._results(arrays)
        error, results = jax_internals.functionalize_checks(lambda: self._results(arrays))
        # It comes first, because without jit a check would raise before the function returns.
        self.errors[:0] = checks.find(error, "hidden", start=len(results))
        hidden = [(("check", str(i)), value) for i, value in enumerate(jax.tree.leaves(error))]
        return [*results, *self._add_outputs(hidden)]

    def _results(self, arrays: Sequence[Any]) -> list[Any]:
        given = {leaf.name: array for leaf, array in zip(self.inputs, arrays, strict=True)}
        refs: dict[tuple[str, ...], Any] = {}

        def value(leaf: Any) -> Any:
            if not isinstance(leaf, Leaf):
                return leaf
            embedded = leaf.weight if leaf.name not in given else None
            array = jnp.asarray(embedded.load()) if embedded else given[leaf.name]
            if leaf.spec.dtype in dtypes.KEYS:
                array = jax.random.wrap_key_data(array, impl=dtypes.KEYS[leaf.spec.dtype][0])
            return refs.setdefault(leaf.updated_path, jax.new_ref(array)) if leaf.is_ref else array

        arguments = {
            name: structure.unflatten(map(value, leaves))
            for name, (leaves, structure) in self._arguments.items()
        }
        results = self._flatten_result(self._call({**arguments, **self.spec.constants}))
        return [*results, *self._add_outputs([(path, ref[...]) for path, ref in refs.items()])]

    def _flatten(
        self, name: str, descriptions: dict[str, Any], nest_weights: bool
    ) -> tuple[list[Any], Any]:
        paths = self.spec.weight_paths(name)
        stored = checkpoints.read(*paths)
        if name not in descriptions:
            found, structure = pytrees.leaves_with_paths(
                matching.as_tree(name, stored, nest_weights), name
            )
            return [Leaf(path, weight.spec, weight) for path, weight in found], structure

        tree = pytrees.from_description(descriptions[name], name, self._annotations.get(name))
        found, structure = pytrees.leaves_with_paths(tree, name)
        named = [(".".join(path), path, leaf) for path, leaf in found]
        declared = {n: leaf for n, _, leaf in named if isinstance(leaf, ArraySpec)}
        self._symbols.update(*(leaf.symbols for leaf in declared.values()))
        sized = {n: leaf.with_sizes(self.spec.dims) for n, leaf in declared.items()}
        matched = {}
        if paths:
            matched = matching.match(name, paths, stored, sized, pytrees.boxed_leaves(tree, name))
        return [
            Leaf(path, sized[n], matched.get(n), leaf.is_ref and not paths) if n in sized else leaf
            for n, path, leaf in named
        ], structure

    def _flatten_result(self, result: Any) -> list[Any]:
        self.outputs = []
        self.returns_a_tuple = type(result) is tuple
        arrays = self._add_outputs(pytrees.leaves_with_paths(result, "out")[0])
        self.errors = list(checks.find(result, "returned"))
        return arrays

    def _add_outputs(self, leaves: Sequence[tuple[tuple[str, ...], Any]]) -> list[Any]:
        arrays = []
        for path, value in leaves:
            name = ".".join(path)
            value = jax.numpy.asarray(value) if jax.export.is_symbolic_dim(value) else value
            if not pytrees.is_array(value):
                raise UserError(
                    f"the result {name} is a {type(value).__name__}; a program returns only "
                    "arrays, so leave it out or register its type as a pytree"
                )
            spec = pytrees.spec_of(jax.typeof(value), name)
            self.outputs.append(Leaf(path, spec))
            arrays.append(jax.random.key_data(value) if spec.dtype in dtypes.KEYS else value)
        _check_leaves(self.outputs)
        return arrays

    def _check(self) -> None:
        spec = self.spec
        _check_leaves(self.leaves)
        if unused := sorted(spec.dims.keys() - self._symbols):
            hint = suggest(unused[0], self._symbols)
            raise UserError(f"`dims` sets {unused[0]}, which no input shape uses.{hint}")
        open_sizes.check_constraints(spec, self._symbols)
        if spec.format == "HLO" and (unset := sorted(self._symbols - spec.dims.keys())):
            raise UserError(
                f"HLO has fixed sizes, but {', '.join(unset)} is open. Set "
                f'dims = {{"{unset[0]}": 8}}, or use jax_to_stablehlo or jax_to_tf'
            )
        for leaf in self.leaves:
            narrowed = dtypes.NARROWED.get(leaf.spec.dtype)
            if narrowed and not jax.config.values["jax_enable_x64"]:
                raise UserError(
                    f"{leaf.name} is {leaf.spec}, which JAX would narrow to {narrowed}. Set "
                    f"x64 = True (--x64), or {'save or ' if leaf.weight else ''}declare it "
                    f"as {narrowed}"
                )
        if spec.embed_weights:
            check_embedded_size(sum(_size(leaf.spec) for leaf in self.leaves if leaf.weight))


def check_embedded_size(size: int) -> None:
    if size > MAX_EMBEDDED_BYTES:
        raise UserError(
            f"the program would embed {size / 1e9:.2f} GB of weights, past protobuf's limit of "
            "2 GB. Pass them as `weights` with embed_weights = False (--noembed_weights)"
        )


def _size(spec: ArraySpec) -> int:
    physical = spec.physical
    return math.prod(map(int, physical.shape)) * dtypes.to_numpy(physical.dtype).itemsize


def _check_leaves(leaves: Sequence[Leaf]) -> None:
    for leaf in leaves:
        if leaf.spec.dtype in dtypes.UNSUPPORTED:
            raise UserError(f"{leaf.name} is {leaf.spec}; StableHLO has no 1-bit integer, use pred")
    if twice := repeated([leaf.name for leaf in leaves]):
        raise UserError(f"two leaves would both be named {twice[0]}; rename one of their keys")

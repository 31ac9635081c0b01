"""The parameters of a class's methods in C++."""

import dataclasses
from collections.abc import Mapping, Sequence

from jax_to_ir.native.emit import members, names
from jax_to_ir.native.emit.structs import TreeType, Type, Types, offset_in
from jax_to_ir.native.plan.ports import Port


@dataclasses.dataclass
class Parameter:
    """An argument, a result or an element of a tuple result."""

    path: tuple[str, ...]
    is_result: bool
    # Those that are not empty.
    leaves: Sequence[Port]
    type: Type
    # Of a struct.
    type_name: str = ""
    identifier: str = ""

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @property
    def array(self) -> Port | None:
        return None if isinstance(self.type, TreeType) else self.leaves[0]

    @property
    def declaration(self) -> str:
        if not (array := self.array) or self.type_name:
            is_written = self.is_result and not any(leaf.is_symbolic for leaf in self.leaves)
            return f"{'' if is_written else 'const '}{self.type_name}& {self.identifier}"
        if not array.shape:
            element = members.cpp_element(array.dtype)
            return f"{element}{'&' if self.is_result else ''} {self.identifier}"
        view = members.cpp_array(
            "Out" if self.is_result else "In", array.dtype, array.declared_shape
        )
        return f"{view} {self.identifier}"

    @property
    def typed_declaration(self) -> str:
        """With a type that cannot have the wrong size."""
        if not (array := self.array):
            return self.declaration
        return f"const {members.cpp_array('Array', array.dtype, array.shape)}& {self.identifier}"

    def buffers(self, types: Types) -> list["Parameter"]:
        """As the runtime gets it: each view in a struct of them is a parameter of its own."""
        if self.array or not any(leaf.is_symbolic for leaf in self.leaves):
            return [self]
        accessors = (types.accessor(self.type, leaf.path[len(self.path) :]) for leaf in self.leaves)
        return [
            Parameter(
                leaf.path,
                self.is_result,
                [leaf],
                types.of([leaf], len(leaf.path)),
                identifier=self.identifier + accessor,
            )
            for leaf, accessor in zip(self.leaves, accessors, strict=True)
        ]

    def offset_of(self, leaf: Port) -> int:
        return offset_in(self.type, leaf.path[len(self.path) :])


def group(leaves: Sequence[Port], depth: int, is_result: bool, types: Types) -> list[Parameter]:
    """A parameter for each run of `depth` keys that the paths of `leaves` start with."""
    groups: dict[tuple[str, ...], list[Port]] = {}
    for leaf in leaves:
        if leaf.size:
            groups.setdefault(leaf.path[:depth], []).append(leaf)
    view = "Out" if is_result else "In"
    return [
        Parameter(
            path,
            is_result,
            each,
            types.of(each, depth, view if any(leaf.is_symbolic for leaf in each) else "Array"),
        )
        for path, each in groups.items()
    ]


def give_names(methods: Mapping[str, Sequence[Parameter]], types: Types) -> None:
    """Names the types. A result takes the type name of an argument that fits."""
    every = [(method, each) for method, parameters in methods.items() for each in parameters]
    for method, parameter in sorted(every, key=lambda pair: pair[1].is_result):
        if not isinstance(tree := parameter.type, TreeType):
            continue
        prefix = names.camel_case(method).rstrip("_")
        if parameter.is_result:
            own_name = "".join([prefix, "Result", *parameter.path[1:]])
            parameter.type_name = types.name_of(tree) or types.declare(tree, own_name)
        else:
            name = names.camel_case(parameter.name)
            longer = names.camel_case(f"{prefix} {name}")
            parameter.type_name = types.declare(tree, name, longer)


def give_identifiers(parameters: Sequence[Parameter], types: Types) -> None:
    spelled = names.identifiers([parameter.name for parameter in parameters], types.names)
    for parameter, identifier in zip(parameters, spelled, strict=True):
        parameter.identifier = identifier

"""Pytrees as nested C++ structs. Those with the same keys and leaves are one type."""

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence

from jax_to_ir.errors import UserError
from jax_to_ir.native.emit import members, names
from jax_to_ir.native.emit.syntax import indented
from jax_to_ir.native.plan.buffers import aligned
from jax_to_ir.native.plan.ports import Port

MAX_DEPTH = 64


@dataclasses.dataclass(frozen=True)
class ArrayType:
    dtype: str
    shape: tuple[int, ...]
    # As a member, where it is aligned.
    size: int
    # "Array", or "In" or "Out" in a struct of views.
    template: str = "Array"


@dataclasses.dataclass(frozen=True, eq=False)
class TreeType:
    """A struct, or a std::array if its members are numbered and alike."""

    members: Mapping[str, "Type"]

    @functools.cached_property
    def offsets(self) -> dict[str, int]:
        sizes = (member.size for member in self.members.values())
        return dict(zip(self.members, itertools.accumulate(sizes, initial=0), strict=False))

    @functools.cached_property
    def size(self) -> int:
        return sum(member.size for member in self.members.values())

    @functools.cached_property
    def element(self) -> "Type | None":
        """That of a std::array."""
        first, *others = set(self.members.values())
        return first if _is_numbered(self.members) and not others else None


Type = ArrayType | TreeType


def offset_in(tree: Type, keys: Sequence[str]) -> int:
    if not isinstance(tree, TreeType):
        return 0
    return tree.offsets[keys[0]] + offset_in(tree.members[keys[0]], keys[1:])


def _is_numbered(keys: Iterable[str]) -> bool:
    listed = list(keys)
    return set(listed) == set(map(str, range(len(listed))))


class Types:
    """The types of one class."""

    def __init__(self, reserved: Iterable[str]) -> None:
        """No type can have one of the `reserved` names."""
        self._trees: dict[frozenset[tuple[str, Type]], TreeType] = {}
        self._reserved = set(reserved)
        # What the class itself declares, and the first name of each of those types.
        self._declared: dict[str, TreeType] = {}
        self._first_names: dict[TreeType, str] = {}
        # From the class, for each type that has been defined.
        self._paths: dict[TreeType, tuple[str, ...]] = {}
        self._identifiers: dict[TreeType, dict[str, str]] = {}

    @property
    def names(self) -> set[str]:
        """All that are taken in the class."""
        return self._reserved | self._declared.keys()

    def of(self, leaves: Sequence[Port], depth: int, template: str = "Array") -> Type:
        """The type that holds `leaves`, whose paths agree in their first `depth` keys."""
        first = leaves[0]
        if depth > MAX_DEPTH:
            raise UserError(f"{first.path[0]} is nested more than {MAX_DEPTH} deep; flatten it")
        if any(len(leaf.path) == depth for leaf in leaves):
            if len(leaves) > 1:
                raise UserError(
                    f"the methods disagree about what the weight {'.'.join(first.path[:depth])} "
                    "is. Give it the same keys in each, or rename the argument in one of them"
                )
            if template == "Array":
                return ArrayType(first.dtype, first.shape, aligned(first.size))
            return ArrayType(first.dtype, first.declared_shape, 0, template)
        children: dict[str, list[Port]] = {}
        for leaf in leaves:
            children.setdefault(leaf.path[depth], []).append(leaf)
        keys = sorted(children, key=int) if _is_numbered(children) else children
        found = {key: self.of(children[key], depth + 1, template) for key in keys}
        return self._trees.setdefault(frozenset(found.items()), TreeType(found))

    def reserve(self, name: str) -> str:
        """That name, or one like it if it is taken."""
        (free,) = names.identifiers([name], ())
        while free in self.names:
            free += "_"
        self._reserved.add(free)
        return free

    def accessor(self, tree: Type, keys: Sequence[str]) -> str:
        """Such as `.layers[2].bias`, once the types are defined."""
        if not isinstance(tree, TreeType):
            return ""
        own = f"[{keys[0]}]" if tree.element else f".{self._identifiers[tree][keys[0]]}"
        return own + self.accessor(tree.members[keys[0]], keys[1:])

    def name_of(self, tree: TreeType) -> str | None:
        return self._first_names.get(tree)

    def declare(self, tree: TreeType, *choices: str) -> str:
        """Gives it the first of `choices` that no other type has."""
        numbered = (f"{choices[-1].rstrip('_')}{number}" for number in itertools.count(2))
        for name in itertools.chain(choices, numbered):
            if name not in self._reserved and self._declared.setdefault(name, tree) is tree:
                break
        self._first_names.setdefault(tree, name)
        return name

    def definitions(self) -> list[list[str]]:
        """The lines of each declared type, after those of the types that it needs."""
        # A std::array has no scope in which to define its element.
        for name, tree in list(self._declared.items()):
            if tree.element and (item := _innermost(tree)) and not self.name_of(item):
                self.declare(item, f"{name.rstrip('_')}Item")
        blocks = []
        for tree in self._in_order(self._declared.values(), set()):
            if declared := self.name_of(tree):
                blocks.append(self._define(tree, (declared,)))
        aliases = {name: self._first_names[tree] for name, tree in self._declared.items()}
        lines = [f"using {name} = {first};" for name, first in aliases.items() if name != first]
        return blocks + ([lines] if lines else [])

    def _in_order(self, types: Iterable[Type], seen: set[Type]) -> Iterator[TreeType]:
        for tree in types:
            if isinstance(tree, TreeType) and tree not in seen:
                seen.add(tree)
                yield from self._in_order(tree.members.values(), seen)
                yield tree

    def _define(self, tree: TreeType, path: tuple[str, ...]) -> list[str]:
        if tree.element:
            line = f"using {path[-1]} = {self._spell(tree, ())};"
            self._paths[tree] = path
            return [line]
        identifiers = names.identifiers(list(tree.members), {*self._declared, *path})
        self._identifiers[tree] = dict(zip(tree.members, identifiers, strict=True))
        taken = {*self.names, *path, *identifiers}
        lines = []
        for (key, member), identifier in zip(tree.members.items(), identifiers, strict=True):
            if (inner := _innermost(member)) and inner not in self._paths:
                name = names.camel_case(key).rstrip("_") + ("" if inner is member else "Item")
                while name in taken or names.could_be_macro(name):
                    name += "Type"
                taken.add(name)
                lines += self._define(inner, (*path, name))
            lines.append(f"{self._spell(member, path)} {identifier};")
        self._paths[tree] = path
        return [f"struct {path[-1]} {{", *indented(lines), "};"]

    def _spell(self, member: Type, scope: tuple[str, ...]) -> str:
        if isinstance(member, ArrayType):
            return members.cpp_array(member.template, member.dtype, member.shape)
        if path := self._paths.get(member):
            return path[-1] if path[:-1] == scope else "::".join(path)
        assert member.element
        return f"::std::array<{self._spell(member.element, scope)}, {len(member.members)}>"


def _innermost(member: Type) -> TreeType | None:
    """The struct that it is, or that it is a std::array of."""
    while isinstance(member, TreeType) and member.element:
        member = member.element
    return member if isinstance(member, TreeType) else None

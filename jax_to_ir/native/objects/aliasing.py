"""Tells llvmlite which of a kernel's arrays are apart, without which it vectorizes few loops."""

import re

_KERNEL = re.compile(
    r"define (?P<linkage>[a-z ]*)ptr @(?P<name>[\w.]+)\(ptr [a-z ]*%0\)(?P<rest>.*)\n"
)
_ARGUMENT = re.compile(r"^  (%\d+) = load ptr, .*!dereferenceable.*\n", re.MULTILINE)


def with_listed_scopes(ir: str) -> str:
    """XLA's LLVM can say that a domain's alias scopes are disjoint. For llvmlite's, each access
    must list the scopes that it does not touch."""
    scopes_in: dict[str, list[str]] = {
        domain: [] for domain in re.findall(r"^(!\d+) = distinct !\{\1, i1 true", ir, re.MULTILINE)
    }
    domain_of = dict(re.findall(r"^(!\d+) = distinct !\{\1, (!\d+)", ir, re.MULTILINE))
    for scope, domain in domain_of.items():
        scopes_in.get(domain, []).append(scope)
    lists = dict(re.findall(r"^(!\d+) = !\{([!\d, ]*)\}$", ir, re.MULTILINE))
    first = 1 + max(map(int, re.findall(r"^!(\d+) =", ir, re.MULTILINE)), default=0)
    added: dict[str, int] = {}

    def with_list(access: re.Match[str]) -> str:
        own = lists[access[1]].split(", ")
        others = [s for scope in own for s in scopes_in.get(domain_of[scope], ()) if s not in own]
        others += lists[access[2]].split(", ") if access[2] else []
        number = added.setdefault(
            ", ".join(dict.fromkeys(filter(None, others))), first + len(added)
        )
        return f"!alias.scope {access[1]}, !noalias !{number}"

    ir = re.sub(r"!alias\.scope (!\d+)(?:, !noalias (!\d+))?", with_list, ir)
    ir = re.sub(r"^((!\d+) = distinct !\{\2), i1 (true|false)", r"\1", ir, flags=re.MULTILINE)
    return ir + "".join(f"!{number} = !{{{scopes}}}\n" for scopes, number in added.items())


def with_unaliased_inputs(function: str) -> str:
    """XLA has inlined a kernel's body before the helpers that it calls, so what those read is in no
    scope. This makes a function of the body again, whose read-only arrays are `noalias`."""
    header, loads = _KERNEL.match(function), list(_ARGUMENT.finditer(function))
    read_only = set(re.findall(r"ptr readonly [^%]*(%\d+)", function))
    inputs = [load[1] for load in loads if load[1] in read_only]
    if not header or not inputs or re.search(r"^\S+:", function[: loads[-1].end()], re.MULTILINE):
        return function
    name, prologue = f"@{header['name']}.body", function[: loads[-1].end()]
    passed = "".join(f", ptr {each}" for each in inputs)
    declared = "".join(f", ptr noalias readonly %input{each[1:]}" for each in inputs)

    def from_parameter(load: re.Match[str]) -> str:
        own = f"  {load[1]} = getelementptr i8, ptr %input{load[1][1:]}, i64 0\n"
        return own if load[1] in read_only else load[0]

    return (
        f"{prologue}  %status = call ptr {name}(ptr %0{passed})\n  ret ptr %status\n}}\n\n"
        f"define internal ptr {name}(ptr %0{declared}){header['rest']}\n"
        + _ARGUMENT.sub(from_parameter, function[header.end() :])
    )

"""Lists the C++ files that some targets compile, so that a test can give them to other compilers."""

load("@rules_cc//cc:defs.bzl", "CcInfo")

visibility("private")

_SourcesInfo = provider(
    doc = "What a target and its `deps` compile.",
    fields = {"files": "depset of File: sources and headers.", "units": "depset of string: JSON."},
)

def _sources_aspect_impl(target, ctx):
    attr = ctx.rule.attr
    flags = [flag for flag in getattr(attr, "copts", []) if flag.startswith("-m")]
    flags += ["-D" + define for define in getattr(attr, "local_defines", [])]
    sources = [file for file in getattr(ctx.rule.files, "srcs", []) if file.extension in ("cc", "h", "inc")]
    units = [json.encode([file.short_path] + flags) for file in sources if file.extension == "cc"]
    deps = [dep[_SourcesInfo] for dep in getattr(attr, "deps", [])]
    headers = [target[CcInfo].compilation_context.headers] if CcInfo in target else []
    return [_SourcesInfo(
        files = depset(sources, transitive = headers + [dep.files for dep in deps]),
        units = depset(units, transitive = [dep.units for dep in deps]),
    )]

_sources_aspect = aspect(implementation = _sources_aspect_impl, attr_aspects = ["deps"])

def _compiled_sources_impl(ctx):
    infos = [target[_SourcesInfo] for target in ctx.attr.targets]
    listing = ctx.actions.declare_file(ctx.label.name + ".json")
    ctx.actions.write(listing, "[%s]" % ",".join(depset(transitive = [info.units for info in infos]).to_list()))
    return [DefaultInfo(runfiles = ctx.runfiles([listing], depset(transitive = [info.files for info in infos])))]

compiled_sources = rule(
    doc = "NAME.json has a list for each source: its path, and then the flags that it cannot do without.",
    implementation = _compiled_sources_impl,
    attrs = {"targets": attr.label_list(aspects = [_sources_aspect])},
)

"""The script through which a library's NAME_run looks at intermediate values."""

load("//bazel/private:shell.bzl", "quote", "runfile_path")
load(":providers.bzl", "JaxCustomCallsInfo", "JaxProgramInfo", "JaxSpecInfo")

visibility("//...")

_SCRIPT = """\
#!/usr/bin/env bash
# Takes the name of a method, and then hlo_runner's arguments without PROGRAM.
runfiles=${{0%.debugger}}.runfiles
if [[ ! -d $runfiles ]]; then runfiles=${{0%/{own_path}}}; fi
case $1 in
{methods}
esac
shift
for argument in "$@"; do
  if [[ $takes_weights == True || $argument != --weights=* ]]; then arguments+=("$argument"); fi
done
export RULES_JAX_RUNTIME_DIR=$runfiles/{directory}
exec "$runfiles"/{tool} "${{arguments[@]}}"
"""

# Not rules_jax_runtime, which would make jax_binary_folder ship XLA with a native binary.
_DIRECTORY = "rules_jax_debugger"

def _case(ctx, method, program):
    def located(file):
        return '"$runfiles"/' + quote(runfile_path(ctx, file))

    arguments = [located(program[JaxProgramInfo].binary)]
    arguments += ["--custom_calls=" + located(file) for file in program[JaxCustomCallsInfo].libraries]
    flags = program[JaxSpecInfo].flags
    takes_weights = "--embed_weights=True" not in flags and "--weights={}" not in flags
    return "  %s) takes_weights=%s arguments=(%s) ;;" % (quote(method), takes_weights, " ".join(arguments))

def _jax_debugger_impl(ctx):
    methods = {name: ctx.attr.programs[int(index)] for name, index in ctx.attr.methods.items()} or {"Run": ctx.attr.program}
    script = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.write(script, is_executable = True, content = _SCRIPT.format(
        directory = quote(ctx.workspace_name + "/" + _DIRECTORY),
        methods = "\n".join([_case(ctx, name, program) for name, program in methods.items()]),
        own_path = quote(runfile_path(ctx, script)),
        tool = quote(runfile_path(ctx, ctx.executable._tool)),
    ))
    files = [script, ctx.executable._tool]

    # The binary itself brings the prebuilt shared libraries that the handlers load.
    for program in methods.values():
        files += [program[JaxProgramInfo].binary] + program[JaxCustomCallsInfo].libraries
    libraries = ctx.attr._tool[DefaultInfo].default_runfiles.root_symlinks.to_list()
    links = {_DIRECTORY + "/" + link.target_file.basename: link.target_file for link in libraries}
    return [DefaultInfo(files = depset([script]), runfiles = ctx.runfiles(files, symlinks = links))]

jax_debugger = rule(
    implementation = _jax_debugger_impl,
    attrs = {
        "methods": attr.string_dict(doc = "For a method, its index in `programs`."),
        "program": attr.label(),
        "programs": attr.label_list(),
        "_tool": attr.label(default = "//cc_consumer:debugger", executable = True, cfg = "exec"),
    },
)

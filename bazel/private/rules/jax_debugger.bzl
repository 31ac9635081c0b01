"""The script through which a library's NAME_run looks at intermediate values."""

load("//bazel/private:shell.bzl", "quote", "runfile_path")
load(":methods.bzl", "method_attributes", "methods_of")
load(":providers.bzl", "JaxConstantsInfo", "JaxCustomCallsInfo", "JaxProgramInfo")

visibility("//...")

_SCRIPT = """\
#!/usr/bin/env bash
# Takes the name of a method.
export RUNFILES_DIR=${{0%.debugger}}.runfiles
if [[ ! -d $RUNFILES_DIR ]]; then RUNFILES_DIR=${{0%/{own_path}}}; fi
case $1 in
{methods}
esac
"""

def _jax_debugger_impl(ctx):
    def located(file):
        return '"$RUNFILES_DIR"/' + quote(runfile_path(ctx, file))

    cases, files = [], []
    for name, program in methods_of(ctx).items():
        # The binary itself brings the prebuilt shared libraries that the handlers load.
        named = [("export", program[JaxProgramInfo].binary), ("constants", program[JaxConstantsInfo].file)]
        named += [("custom_call_library", file) for file in program[JaxCustomCallsInfo].libraries]
        flags = ["--%s=%s" % (flag, located(file)) for flag, file in named]
        cases.append("  %s) exec %s ;;" % (quote(name or "Run"), " ".join([located(ctx.executable._tool)] + flags)))
        files += [file for _, file in named]
    script = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.write(script, _SCRIPT.format(methods = "\n".join(cases), own_path = quote(runfile_path(ctx, script))), is_executable = True)
    runfiles = ctx.runfiles([script] + files).merge(ctx.attr._tool[DefaultInfo].default_runfiles)
    return [DefaultInfo(files = depset([script]), runfiles = runfiles)]

jax_debugger = rule(
    implementation = _jax_debugger_impl,
    attrs = method_attributes() | {"_tool": attr.label(default = "//jax_to_ir:debugger_tool", executable = True, cfg = "target")},
)

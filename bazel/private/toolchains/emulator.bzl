"""An executable that runs binaries of the target platform on the build host."""

load("//bazel/private:shell.bzl", "quote", "runfile_path")

visibility("private")

# A test or another tool finds this in its own runfiles, and `bazel run --run_under` beside it.
_LAUNCHER = """\
#!/usr/bin/env bash
if (($# == 0)); then
  echo 'Usage: emulator BINARY [ARGUMENT...]' >&2
  exit 2
fi
for runfiles in "$0.runfiles" "${{RUNFILES_DIR-}}" "${{TEST_SRCDIR-}}" "${{0%.runfiles/*}}.runfiles" ..; do
  if [[ -f $runfiles/{script} ]]; then
    INSTALLATION=$runfiles/{installation} exec bash "$runfiles"/{script} "$@"
  fi
done
echo 'The emulator cannot find its runfiles. Set RUNFILES_DIR to the directory that holds them.' >&2
exit 2
"""

def _emulator_impl(ctx):
    # A name for each platform, so that one test can hold several emulators in its runfiles.
    launcher = ctx.actions.declare_file(ctx.label.name + "_" + ctx.file.script.basename)
    installation = ctx.file.installation
    ctx.actions.write(launcher, _LAUNCHER.format(
        script = quote(runfile_path(ctx, ctx.file.script)),
        installation = quote(runfile_path(ctx, installation)) if installation else "",
    ), is_executable = True)
    return [DefaultInfo(executable = launcher, runfiles = ctx.runfiles(ctx.files.script + ctx.files.installation + ctx.files.data))]

emulator = rule(
    implementation = _emulator_impl,
    executable = True,
    attrs = {
        "data": attr.label_list(allow_files = True),
        "installation": attr.label(allow_single_file = True, doc = "A directory, which the script finds at $INSTALLATION."),
        "script": attr.label(allow_single_file = True, mandatory = True, doc = "Takes the binary and its arguments."),
    },
)

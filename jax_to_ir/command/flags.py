"""The flags that describe a conversion."""

from absl import flags

from jax_to_ir.command import flag_parser
from jax_to_ir.export import spec

OUTPUT_FLAGS = ("ir_dest", "ir_human_dest", "manifest_dest", "constants_dest", "depfile_dest")

_DEFINITIONS: flag_parser.Definitions = {
    "fn": (None, "The function: models.prog.fn, prog:fn or prog.model.apply."),
    "input_shapes": (None, 'The parameters, in order: [("x", "f32[8,128]")], or a dict.'),
    "constants": ("{}", "A dict of values for other arguments. Lists become arrays."),
    "evaled_constants": ("{}", "Like --constants, but each string is itself a literal."),
    "dims": ("{}", 'Values for open sizes: {"b": 8}.'),
    "weights": (
        "{}",
        'The file, shards or Orbax directory that fills an argument: {"p": "w.npz"}.',
    ),
    "custom_calls": ("{}", 'The C symbol of each jax.ffi target: {"rms_norm": "RmsNorm"}.'),
    "ir_dest": (None, "Where to write the program in binary."),
    "ir_human_dest": (None, "Where to write the program as text."),
    "manifest_dest": (None, "Where to write the manifest."),
    "refused_dest": (None, "Where to leave the StableHLO if XLA refuses it. Emptied otherwise."),
    "text_of": (None, "Export nothing, and write --ir_human_dest from this earlier --ir_dest."),
    "stablehlo_version": (None, "The version of STABLEHLO to write, such as 1.13.0."),
    "xla_tool": (None, "//cc_consumer:xla_tool, to write the HLO and to check every format."),
    "constants_dest": (
        None,
        "Set by Bazel and CMake: export for the native compiler, with the large constants here.",
    ),
    "depfile_dest": (None, "Where to list the files that it read, as a rule for Make."),
    "sources": (None, "Set by the Bazel rules: the file behind each path in the workspace."),
    "constraints": ([], 'A condition on open sizes, such as "n >= 3", or a list of them.'),
    "env": ([], "Variables for your code as it is imported and traced: NAME=VALUE, or a dict."),
    "imports": ([], "A further import root."),
    "custom_call_library": ([], "A shared library that defines the symbols of --custom_calls."),
    "packages": ([], "Set by the Bazel rules: a site-packages directory."),
    "x64": (False, "Turn on JAX's 64-bit types."),
    "embed_weights": (True, "Compile --weights in, rather than leave them as parameters."),
    "full_traceback": (False, "On failure, also show the frames of this tool and of JAX."),
}


def define(values: flags.FlagValues) -> None:
    flag_parser.define(values, _DEFINITIONS)
    flags.DEFINE_enum(
        "ir_format", "HLO", spec.FORMATS, "The format.", flag_values=values, case_sensitive=False
    )
    flags.DEFINE_enum("lapack", "auto", spec.LAPACK_MODES, "When to call it.", flag_values=values)
    flags.DEFINE_list("platforms", "cpu", "What STABLEHLO is lowered for.", flag_values=values)
    flags.mark_flags_as_required(["fn", "input_shapes"], flag_values=values)

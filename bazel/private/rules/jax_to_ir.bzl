"""The macros that export a JAX function. docs/rules.md is their reference."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load(":common_attributes.bzl", "NO_NETWORK", "for_helpers", "for_private_helpers")
load(":jax_program.bzl", "jax_program")
load(":jax_spec.bzl", "jax_spec")
load(":jax_worker_export.bzl", "jax_worker_export")

_EXTENSIONS = {"HLO": ("pb", "txt"), "STABLEHLO": ("mlirbc", "mlir"), "TF": ("pb", "txt")}

def jax_to_ir(
        name,
        deps = None,
        fn = None,
        input_shapes = None,
        constants = None,
        format = "HLO",
        *,
        srcs = None,
        data = None,
        imports = None,
        x64 = False,
        dims = None,
        weights = None,
        embed_weights = True,
        platforms = None,
        lapack = "auto",
        custom_calls = None,
        cc_deps = None,
        worker = False,
        check_with_xla = True,
        stablehlo_version = None,
        **kwargs):
    """Exports a JAX function as a binary file, a text and a manifest.

    Args:
      name: The target, which stands for the binary file.
      deps: py_library targets, and repositories of installed packages.
      fn: The function, such as `models.prog.fn`.
      input_shapes: `(name, shape)` pairs or a dict, in parameter order.
      constants: Values for other arguments. A string is a Python literal.
      format: `HLO`, `TF` or `STABLEHLO`.
      srcs: Python files.
      data: Files that the code reads while it is traced.
      imports: More import roots, relative to the package.
      x64: Turns on JAX's 64-bit types.
      dims: Values for open sizes, such as `{"b": 8}`.
      weights: For each argument, the .safetensors or .npz file that fills it, or a filegroup of
        its shards and their index.
      embed_weights: False leaves `weights` as parameters, to be read at run time.
      platforms: What StableHLO is lowered for. The default is `["cpu"]`.
      lapack: When linear algebra calls LAPACK: `auto`, `always` or `never`.
      custom_calls: For each jax.ffi target, the C symbol of its handler.
      cc_deps: The cc_library targets that define those symbols.
      worker: Exports in a persistent worker rather than a genrule: faster, with the same bytes.
      check_with_xla: StableHLO only. False skips the build's trial compilation, so that no
        TensorFlow is fetched and no C++ is compiled.
      stablehlo_version: StableHLO only. The version to write, such as `1.13.0`, for an older reader.
      **kwargs: Bazel's common attributes.
    """
    if not check_with_xla and format != "STABLEHLO":
        fail("%s: XLA writes or runs %s, so only jax_to_stablehlo takes `check_with_xla = False`" % (name, format))
    if format not in _EXTENSIONS:
        fail("%s: `format` must be HLO, TF or STABLEHLO, not %r" % (name, format))
    if type(fn) != "string" or input_shapes == None:
        fail('%s needs `fn`, such as "models.prog.fn", and `input_shapes`, such as [("x", "f32[3]")]' % name)
    if bool(custom_calls) != bool(cc_deps):
        fail("%s: `custom_calls` names the handlers and `cc_deps` defines them; give both" % name)
    if type(weights or {}) != "dict" or type(custom_calls or {}) != "dict":
        fail("%s: `weights` and `custom_calls` must be dicts" % name)
    for argument, label in (weights or {}).items():
        if type(label) in ("list", "tuple"):
            fail("%s: `weights` takes one label for %s; put its shards in a filegroup" % (name, argument))
    private = for_private_helpers(kwargs)

    # repr() spells a Starlark value as a Python literal, on one line.
    flags = [
        "--fn=" + fn,
        "--input_shapes=" + repr(input_shapes),
        "--evaled_constants=" + repr(constants or {}),
        "--ir_format=" + format,
        "--x64=%s" % x64,
        "--dims=" + repr(dims or {}),
        "--embed_weights=%s" % embed_weights,
        "--platforms=" + ",".join(["cpu"] if platforms == None else platforms),
        "--lapack=" + lapack,
        "--custom_calls=" + repr(custom_calls or {}),
        "--stablehlo_version=" + (stablehlo_version or ""),
    ]
    weight_files = {file: None for file in (weights or {}).values()}.keys()
    jax_spec(
        name = name + ".spec",
        srcs = srcs,
        deps = deps,
        data = data,
        imports = imports,
        weights = {argument: str(weight_files.index(file)) for argument, file in (weights or {}).items()},
        weight_files = weight_files,
        flags = flags,
        flag_file = name + ".flags",
        **private
    )

    libraries = []
    if custom_calls:
        cc_library(name = name + ".cc_deps", deps = cc_deps, **private)
        libraries = [name + ".custom_calls.so"]
        _handler_library(libraries[0], custom_calls.values(), cc_deps, private | {"visibility": kwargs.get("visibility")})

    binary, text, manifest = ["%s.%s" % (name, extension) for extension in _EXTENSIONS[format] + ("json",)]
    _export(
        name = name,
        destinations = {"ir_dest": binary, "ir_human_dest": text, "manifest_dest": manifest, "refused_dest": name + ".refused.mlir"},
        tool = Label("//jax_to_ir:%s%s" % ("worker" if worker else "tool", "_with_tensorflow" if format == "TF" else "")),
        xla_tool = Label("//cc_consumer:xla_tool") if check_with_xla else None,
        libraries = libraries,
        worker = worker,
        message = "Exporting " + fn,
        **for_helpers(kwargs)
    )
    jax_program(
        name = name,
        binary = binary,
        text = text,
        manifest = manifest,
        format = format,
        spec = name + ".spec",
        cc_deps = name + ".cc_deps" if custom_calls else None,
        custom_call_libraries = libraries,
        **kwargs
    )

def _export(name, destinations, tool, xla_tool, libraries, worker, **attributes):
    if worker:
        jax_worker_export(
            name = name + ".worker",
            spec = name + ".spec",
            flag_file = name + ".flags",
            destination_flags = destinations.keys(),
            outs = destinations.values(),
            tool = tool,
            xla_tool = xla_tool,
            custom_call_libraries = libraries,
            **attributes
        )
        return
    checker = [xla_tool] if xla_tool else []
    paths = [("flagfile", ":%s.flags" % name)] + [("xla_tool", label) for label in checker]
    paths += [(flag, ":" + file) for flag, file in destinations.items()]
    paths += [("custom_call_library", ":" + library) for library in libraries]
    native.genrule(
        name = name + ".genrule",
        srcs = [name + ".spec", name + ".flags"],
        outs = destinations.values(),
        tools = [tool] + checker + libraries,
        cmd = " ".join(["$(execpath %s)" % tool] + ["--%s=$(execpath %s)" % path for path in paths]),
        **(attributes | {"tags": (attributes.get("tags") or []) + NO_NETWORK.keys()})
    )

def _handler_library(name, symbols, deps, attributes):
    for symbol in symbols:
        if not symbol.replace("_", "").isalnum():
            fail("`custom_calls` maps each target to a C symbol, such as RmsNorm, not %r" % symbol)
    cc_binary(
        name = name,
        deps = deps,
        linkopts = ["-Wl,--undefined=" + symbol for symbol in symbols],
        linkshared = True,
        **attributes
    )

def jax_to_hlo(name, deps = None, fn = None, input_shapes = None, constants = None, **kwargs):
    """`jax_to_ir` for HLO: `name.pb`, `name.txt` and `name.json`."""
    jax_to_ir(name, deps, fn, input_shapes, constants, "HLO", **kwargs)

def jax_to_tf(name, deps = None, fn = None, input_shapes = None, constants = None, **kwargs):
    """`jax_to_ir` for a GraphDef: `name.pb`, `name.txt` and `name.json`."""
    jax_to_ir(name, deps, fn, input_shapes, constants, "TF", **kwargs)

def jax_to_stablehlo(name, deps = None, fn = None, input_shapes = None, constants = None, **kwargs):
    """`jax_to_ir` for portable StableHLO: `name.mlirbc`, `name.mlir` and `name.json`."""
    jax_to_ir(name, deps, fn, input_shapes, constants, "STABLEHLO", **kwargs)

"""The macros that export a JAX function. docs/rules.md is their reference."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//bazel/private/platforms:host.bzl", "HOST_HAS_XLA", "RUNS_PYTHON")
load("//bazel/private/platforms:platforms.bzl", "on_platforms")
load(":common_attributes.bzl", "NO_NETWORK", "for_helpers", "for_private_helpers")
load(":jax_program.bzl", "jax_program")
load(":jax_spec.bzl", "jax_spec")
load(":jax_worker_export.bzl", "jax_worker_export")

visibility("//...")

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
        env = None,
        x64 = False,
        dims = None,
        constraints = None,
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
    """Exports a JAX function as a program, in the format that `format` names.

    It writes the program as a binary file and as text, and a JSON manifest of its inputs and outputs.
    A target that depends on the program does not wait for the text.

    Args:
      name: The name of the target. As a label, it refers to the binary file.
      deps: The `py_library` targets and the repositories of Python packages that the code imports.
      fn: The function's import path, such as `models.prog.fn`.
      input_shapes: The name and shape of each input, as `(name, shape)` pairs or a dict. Their order
        is the order of the program's parameters.
      constants: Values for the function's other arguments, which are compiled into the program. A
        string is parsed as a Python or JSON literal.
      format: `"HLO"`, `"TF"` (a TensorFlow GraphDef) or `"STABLEHLO"`.
      srcs: The Python source files.
      data: The files that the code reads while it is imported and traced.
      imports: Directories to add to Python's import path, relative to the package. The workspace
        root is always on that path.
      env: A dict of the environment variables that your code sees while it is imported and traced,
        such as `{"MODEL_SIZE": "small"}`. The values are not expanded.
      x64: Whether to enable JAX's 64-bit types.
      dims: Values for the open (symbolic) sizes in `input_shapes`, such as `{"b": 8}`.
      constraints: Conditions on the open sizes, such as `["n >= 3"]`. JAX may rely on them, and each
        call checks them.
      weights: A dict from an argument's name to the label of its weights: a `.safetensors` or `.npz`
        file, a filegroup of a checkpoint's shards, with or without their index, or an Orbax
        checkpoint, as a filegroup or a directory.
      embed_weights: Whether to compile `weights` into the program. With `False`, they remain
        parameters, and you load them at run time.
      platforms: StableHLO only. The platforms to lower for: any of `"cpu"`, `"cuda"`, `"rocm"` and
        `"tpu"`. The default is `["cpu"]`. The build checks only the code for the CPU.
      lapack: When linear algebra calls LAPACK: `"auto"`, `"always"` or `"never"`.
      custom_calls: A dict from the name of each `jax.ffi` target to the C symbol of its handler.
      cc_deps: The `cc_library` targets that define the handlers in `custom_calls`.
      worker: Whether to export in a persistent worker instead of a genrule. A worker is faster, and
        writes the same bytes.
      check_with_xla: StableHLO only. With `False`, the build does not check that XLA can compile the
        program, so it fetches no TensorFlow and compiles no C++. Only an x86-64 Linux host checks.
      stablehlo_version: StableHLO only. The version to write, such as `"1.13.0"`, if the runtime that
        will load the program is older.
      **kwargs: Bazel's common attributes, such as `visibility` and `tags`.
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
    if type(env or {}) != "dict":
        fail('%s: `env` must be a dict, such as {"MODEL_SIZE": "small"}' % name)
    if type(constraints or []) not in ("list", "tuple"):
        fail('%s: `constraints` must be a list, such as ["n >= 3"]' % name)
    for argument, label in (weights or {}).items():
        if type(label) in ("list", "tuple"):
            fail("%s: `weights` takes one label for %s; put its files in a filegroup" % (name, argument))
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
    if constraints:
        flags.append("--constraints=" + repr(list(constraints)))
    if env:
        flags.append("--env=" + repr(env))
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
    tool = {
        "needs_tensorflow": format == "TF",
        "program": name,
        "worker": worker,
        "xla_tool": Label("//cc_consumer:xla_tool") if check_with_xla and HOST_HAS_XLA else None,
    }
    _run_tool(
        name = name,
        outputs = {"ir_dest": binary, "manifest_dest": manifest, "refused_dest": name + ".refused.mlir"},
        libraries = libraries,
        message = "Exporting " + fn,
        **(tool | for_helpers(kwargs))
    )
    _run_tool(
        name = name + ".text",
        # jaxlib writes HLO's text only as it exports.
        text_of = binary if HOST_HAS_XLA or format != "HLO" else None,
        outputs = {"ir_human_dest": text},
        message = "Writing the text of " + fn,
        **(tool | for_helpers(kwargs))
    )
    native_files = {key: "%s.native.%s" % (name, key) for key in ("binary", "constants", "manifest")}
    _run_tool(
        name = name + ".native",
        outputs = dict(zip(("ir_dest", "constants_dest", "manifest_dest"), native_files.values())),
        message = "Exporting %s for a library" % fn,
        **(tool | {"needs_tensorflow": False, "xla_tool": None} | private)
    )
    shared = {
        "cc_deps": name + ".cc_deps" if custom_calls else None,
        "custom_call_libraries": libraries,
        "format": format,
        "spec": name + ".spec",
    }
    jax_program(name, {"binary": binary, "manifest": manifest, "text": text}, native_files, shared, **kwargs)

def _run_tool(name, program, outputs, needs_tensorflow, xla_tool, worker, libraries = [], text_of = None, **attributes):
    if worker:
        jax_worker_export(
            name = name + ".worker",
            spec = program + ".spec",
            flag_file = program + ".flags",
            text_of = text_of,
            output_flags = outputs.keys(),
            outs = outputs.values(),
            needs_tensorflow = needs_tensorflow,
            xla_tool = xla_tool,
            custom_call_libraries = libraries,
            **attributes
        )
        return
    tool = Label("//jax_to_ir:tool_with_tensorflow" if needs_tensorflow else "//jax_to_ir:tool")
    checker = [xla_tool] if xla_tool else []
    exported = [":" + text_of] if text_of else []
    paths = [("flagfile", ":%s.flags" % program)] + [("xla_tool", label) for label in checker]
    paths += [("text_of", label) for label in exported]
    paths += [(flag, ":" + file) for flag, file in outputs.items()]
    paths += [("custom_call_library", ":" + library) for library in libraries]
    constraints = {native.package_relative_label(each): None for each in (attributes.get("exec_compatible_with") or []) + RUNS_PYTHON}
    native.genrule(
        name = name + ".genrule",
        srcs = [program + ".spec", program + ".flags"] + exported,
        outs = outputs.values(),
        tools = [tool] + checker + libraries,
        cmd = " ".join(["$(execpath %s)" % tool] + ["--%s=$(execpath %s)" % path for path in paths]),
        **(attributes | {"exec_compatible_with": constraints.keys(), "tags": (attributes.get("tags") or []) + NO_NETWORK.keys()})
    )

def _handler_library(name, symbols, deps, attributes):
    for symbol in symbols:
        if not symbol.replace("_", "").isalnum():
            fail("`custom_calls` maps each target to a C symbol, such as RmsNorm, not %r" % symbol)
    cc_binary(
        name = name,
        deps = deps,
        linkopts = on_platforms(
            ["-Wl,-u,_" + symbol for symbol in symbols],
            os = "macos",
            otherwise = ["-Wl,--undefined=" + symbol for symbol in symbols],
        ),
        linkshared = True,
        **attributes
    )

def jax_to_hlo(name, deps = None, fn = None, input_shapes = None, constants = None, **kwargs):
    """Exports a JAX function as HLO.

    It writes `name.pb`, `name.txt` and `name.json`, and takes the attributes of `jax_to_ir`
    except `format`.
    """
    jax_to_ir(name, deps, fn, input_shapes, constants, "HLO", **kwargs)

def jax_to_tf(name, deps = None, fn = None, input_shapes = None, constants = None, **kwargs):
    """Exports a JAX function as a TensorFlow GraphDef.

    It writes `name.pb`, `name.txt` and `name.json`, and takes the attributes of `jax_to_ir`
    except `format`.
    """
    jax_to_ir(name, deps, fn, input_shapes, constants, "TF", **kwargs)

def jax_to_stablehlo(name, deps = None, fn = None, input_shapes = None, constants = None, **kwargs):
    """Exports a JAX function as portable StableHLO.

    It writes `name.mlirbc`, `name.mlir` and `name.json`, and takes the attributes of `jax_to_ir`
    except `format`.
    """
    jax_to_ir(name, deps, fn, input_shapes, constants, "STABLEHLO", **kwargs)

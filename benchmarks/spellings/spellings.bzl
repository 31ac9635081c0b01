"""A library for each spelling."""

load("//:build_defs.bzl", "jax_cc_library", "jax_to_stablehlo")
load(":groups.bzl", "GROUPS")

visibility("private")

def spellings(name):
    """Declares them, and a filegroup of their binaries with the groups in `name.json`.

    Args:
      name: The filegroup.
    """
    files, manual = [name + ".json"], ["manual"]
    for group, members in GROUPS.items():
        for member, spelling in members.items():
            library, weights = group + "_" + member, spelling["weights"]
            jax_to_stablehlo(
                name = library + "_export",
                srcs = ["functions.py", "layers.py", "libraries.py", "//benchmarks/speed:quadrotor.py"],
                fn = spelling["fn"],
                input_shapes = spelling["inputs"],
                weights = {"params": weights + ".safetensors"} if weights else {},
                embed_weights = spelling["embed"] or not weights,
                deps = ["@networks_packages"] if ".libraries." in spelling["fn"] else [],
                tags = manual,
            )
            jax_cc_library(name = library, class_name = "Spelled", programs = {"Run": library + "_export"}, threads = 2, tags = manual)
            files.append(library + "_run")
    native.genrule(name = name + "_list", outs = [name + ".json"], cmd = "echo '%s' > $@" % json.encode([(group, members.items()) for group, members in GROUPS.items()]))
    native.filegroup(name = name, srcs = files, tags = manual)

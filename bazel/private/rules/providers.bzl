"""What the rules tell each other. Only JaxProgramInfo is public."""

visibility("//...")

JaxProgramInfo = provider(
    doc = "Provides the files of one exported JAX function, for use in your own rules.",
    fields = {
        "binary": "File: the program as an HloModuleProto, a GraphDef or StableHLO bytecode.",
        "format": "string: `HLO`, `TF` or `STABLEHLO`.",
        "manifest": "File: a JSON description of the program's inputs and outputs.",
        "text": "File: the same program as text.",
    },
)

JaxSpecInfo = provider(
    doc = "Private. What is needed to trace a target's function again.",
    fields = {
        "files": "depset of File: the sources, data, weights and packages.",
        "flags": "list of string: the tool's flags, but for those that locate `files`.",
    },
)

JaxConstantsInfo = provider(
    doc = "Private. For the export that the native compiler reads.",
    fields = {"file": "File or None: the large constants that the StableHLO leaves out."},
)

JaxCustomCallsInfo = provider(
    doc = "Private. The user's FFI handlers.",
    fields = {
        "cc_info": "CcInfo or None: for a library to link.",
        "files": "list of File: `libraries`, and the prebuilt shared libraries that they load.",
        "libraries": "list of File: shared libraries, for tools to load.",
    },
)

JaxLibraryInfo = provider(
    doc = "Private. What a jax_cc_library adds to its program.",
    fields = {
        "backend": "string: the attribute.",
        "methods": "dict from a method's name, which is empty for `program`, to its Target for the native compiler.",
        "profile": "File or None: the attribute.",
        "runner": "Target: its NAME_run binary, or None on bare metal.",
        "runtime": "CcInfo: all that its generated source links, with the user's handlers.",
        "target": "dict: its entry of TARGETS.",
        "threads": "int: the attribute.",
    },
)

JaxReportInfo = provider(doc = "Private. A jax_report.", fields = {"json": "File: its data."})

"""Which of a macro's common attributes its helper targets get, and what every action gets."""

visibility("//...")

_SHARED = [
    "compatible_with",
    "exec_compatible_with",
    "exec_properties",
    "features",
    "restricted_to",
    "tags",
    "target_compatible_with",
    "testonly",
    "visibility",
]

NO_NETWORK = {"block-network": "1"}

def for_helpers(kwargs):
    shared = {key: kwargs[key] for key in _SHARED if key in kwargs}
    if type(shared.get("exec_properties")) == "dict":
        # These are for the execution group `test`, and Bazel refuses them on a rule that lacks it.
        shared["exec_properties"] = {key: value for key, value in shared["exec_properties"].items() if not key.startswith("test.")}
    return shared

def for_private_helpers(kwargs):
    tags = (kwargs.get("tags") or []) + ["manual"]
    return for_helpers(kwargs) | {"tags": tags, "visibility": ["//visibility:private"]}

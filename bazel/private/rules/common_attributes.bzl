"""Which of a macro's common attributes its helper targets get, and what every action gets."""

visibility("//...")

_SHARED = ["compatible_with", "restricted_to", "tags", "target_compatible_with", "testonly", "visibility"]

NO_NETWORK = {"block-network": "1"}

def for_helpers(kwargs):
    return {key: kwargs[key] for key in _SHARED if key in kwargs}

def for_private_helpers(kwargs):
    tags = (kwargs.get("tags") or []) + ["manual"]
    return for_helpers(kwargs) | {"tags": tags, "visibility": ["//visibility:private"]}

"""How rules find the packages that a repository installed."""

visibility("//bazel/...")

# A file of this name marks the site-packages directory beside it.
PACKAGES_STAMP = "rules_jax_packages.stamp"

def package_directories(files, path_of):
    """The site-packages directories among `files`, spelled by the function `path_of`."""
    return [path_of(file).rpartition("/")[0] + "/site-packages" for file in files if file.basename == PACKAGES_STAMP]

exports_files(
    ["py_tool.sh.tpl"],
    visibility = ["//:__subpackages__"],
)

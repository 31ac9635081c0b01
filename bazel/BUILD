exports_files(["py_tool.sh.tpl"])

"""The command line, its flags and the persistent worker."""

"""The command line: `ipysched run` and `ipysched explore`."""

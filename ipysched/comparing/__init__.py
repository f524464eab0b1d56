"""Many runs of one model, to compare designs: `compare` and `smallest`."""

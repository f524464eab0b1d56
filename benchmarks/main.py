"""Runs every benchmark, or those that are named: `python benchmarks/main.py peers scale`."""

import platform
import subprocess
import sys
from pathlib import Path

import ipysched

ALL = (
    "peers",
    "scale",
    "policies",
    "magics",
    "dashboard",
    "experiments",
    "sizing",
    "hospital",
    "loops",
    "threads",
    "races",
    "proofs",
    "libraries",
    "interfaces",
)

if __name__ == "__main__":
    extensions = Path(__file__).parents[1] / "tools" / "extensions.py"
    if subprocess.run([sys.executable, extensions, "check"]).returncode:
        sys.exit(1)
    build = "compiled" if ipysched.compiled else "interpreted"
    print(f"Python {platform.python_version()} on {platform.machine()}, {build}")
    for name in sys.argv[1:] or ALL:
        print(f"\n## {name}", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)

"""Has hatchling add the compiled modules to a wheel."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CompileHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return  # compiled modules would hide each edit
        self.output = TemporaryDirectory()  # hatchling reads it after this method has returned
        folder = Path(self.output.name)
        script = Path(self.root, "tools", "extensions.py")
        subprocess.run([sys.executable, script, "wheel", folder], check=True)
        for path in folder.rglob("*.*"):
            build_data["force_include"][str(path)] = path.relative_to(folder).as_posix()
            build_data.update(pure_python=False, infer_tag=True)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if version != "editable":
            self.output.cleanup()

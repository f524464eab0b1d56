import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import pytest

collect_ignore = ["suites"]  # users' tests, which the tests here run in a pytest of their own
SUITES = Path(__file__).parent / "suites"
PLUGINS = ["-p", "ipysched", "-p", "asyncio", "-p", "anyio"]


@dataclass
class Session:
    """What one pytest gave. `outcomes` and `texts` go by the test's name."""

    status: int
    output: str
    outcomes: dict
    texts: dict


class Project:
    """A folder with a copy of the suites."""

    def __init__(self, folder):
        self.folder = folder
        shutil.copytree(SUITES, folder, dirs_exist_ok=True)

    def pytest(self, *arguments, through=()):
        report = self.folder / "report.xml"
        report.unlink(missing_ok=True)
        done = subprocess.run(
            [sys.executable, *through, "-m", "pytest", *PLUGINS, "--junitxml", report, *arguments],
            cwd=self.folder,
            env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
            capture_output=True,
            text=True,
            timeout=300,
        )
        session = Session(done.returncode, done.stdout + done.stderr, {}, {})
        for case in ElementTree.parse(report).iter("testcase") if report.exists() else ():
            name, ends = case.get("name"), [each for each in case if each.tag != "properties"]
            session.outcomes[name] = "+".join(each.tag for each in ends) or "passed"
            session.texts[name] = "\n".join(each.text or "" for each in ends)
        return session


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("project"))

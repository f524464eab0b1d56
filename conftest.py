"""What the tests and the notebooks both need before they run."""

import subprocess
import sys

import pytest

STORED_WITH = (3, 11)  # the Python that made the outputs in the course's notebooks


def pytest_configure(config):
    if sys.version_info[:2] != STORED_WITH:
        config.option.nbval_sanitize_with = config.rootpath / "notebooks" / "other-pythons.cfg"


def pytest_sessionstart(session):
    """Refuse to run on compiled modules that are out of date."""
    command = [sys.executable, session.config.rootpath / "tools" / "extensions.py", "check"]
    checked = subprocess.run(command, capture_output=True, text=True)
    if checked.returncode:
        raise pytest.UsageError(checked.stderr)


def pytest_report_header():
    import ipysched

    return f"ipysched: {'compiled' if ipysched.compiled else 'interpreted'}"

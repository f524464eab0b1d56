"""Keeps the tests and the notebooks from running on compiled modules that are out of date."""

import subprocess
import sys

import pytest


def pytest_sessionstart(session):
    command = [sys.executable, session.config.rootpath / "tools" / "extensions.py", "check"]
    checked = subprocess.run(command, capture_output=True, text=True)
    if checked.returncode:
        raise pytest.UsageError(checked.stderr)


def pytest_report_header():
    import ipysched

    return f"ipysched: {'compiled' if ipysched.compiled else 'interpreted'}"

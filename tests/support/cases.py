"""The cases that were recorded on other schedulers."""

import json
from pathlib import Path


def load(name):
    path = Path(__file__).parent.parent / "cases" / f"{name}.jsonl"
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]

"""A thread that imports a module waits for another that is half way through it."""

import importlib
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def value_of(name):
    return importlib.import_module(name).VALUE


with tempfile.TemporaryDirectory() as folder:
    Path(folder, "drowsy.py").write_text("import time\ntime.sleep(0.05)\nVALUE = 1\n")
    sys.path.insert(0, folder)
    with ThreadPoolExecutor(2) as pool:
        print(list(pool.map(value_of, ["drowsy", "drowsy"])))

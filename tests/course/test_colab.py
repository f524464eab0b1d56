"""The first cell of each lesson, which installs ipysched on Colab."""

from pathlib import Path

import nbformat
from support.kernel import Kernel

LESSONS = sorted((Path(__file__).parents[2] / "notebooks").glob("[0-9]*.ipynb"))
COLAB = """
import sys, types
files = types.SimpleNamespace(upload=lambda: {"ipysched (1).zip": b""})
sys.modules["google.colab"] = types.SimpleNamespace(files=files)
get_ipython().register_magic_function(lambda line: print("pip", line), magic_name="pip")
"""


def first_cell(path):
    cells = nbformat.read(path, as_version=4).cells
    return next(cell.source for cell in cells if cell.cell_type == "code")


def test_every_lesson_begins_with_the_same_cell():
    assert [path.name for path in LESSONS if first_cell(path) != first_cell(LESSONS[0])] == []


def test_it_installs_the_upload_only_on_a_colab_that_lacks_ipysched():
    with Kernel() as kernel:
        places = "pass", COLAB, "sys.modules['ipysched'] = None"
        cells = [(kernel.run(place), kernel.run(first_cell(LESSONS[0])))[1] for place in places]
    assert [(cell.stdout, cell.error) for cell in cells] == [
        ("", ""),
        ("", ""),
        ('pip install --quiet "./ipysched (1).zip"\n', ""),
    ]

"""Run notebooks and store their outputs, without anything that differs from run to run.

Usage: python notebooks/refresh.py [NOTEBOOK ...]. With none named, it takes the whole course.
"""

import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
PREDICT, FOLD = "**Predict.**", "<details><summary>The answer</summary>"
METADATA = {
    "kernelspec": {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def execute(notebook, folder):
    """Run every cell in a new kernel. A cell that fails or writes to stderr is an error."""
    notebook.metadata = nbformat.from_dict(METADATA)
    NotebookClient(
        notebook,
        timeout=300,
        record_timing=False,
        coalesce_streams=True,
        store_widget_state=False,
        resources={"metadata": {"path": folder}},
    ).execute()
    notebook.metadata = nbformat.from_dict(METADATA)  # the kernel has added its version
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in map(_stripped, cell.outputs) if output]


def _stripped(output):
    """Drop the widget view, whose id differs every time."""
    if output.get("name") == "stderr":
        raise RuntimeError(f"a cell wrote to stderr:\n{output.text}")
    output.get("data", {}).pop(WIDGET_VIEW, None)
    return None if output.get("data") == {} else output


def fold_answers(notebook):
    """After each **Predict**, fold the paragraph with the answer, and the section's outputs.

    Jupyter unfolds an output when its cell is run.
    """
    is_answer = is_folding = False
    for cell in notebook.cells:
        if cell.cell_type == "code":
            if cell.metadata.pop("collapsed", None):
                cell.metadata.pop("jupyter", None)
            if is_folding and cell.outputs:
                cell.metadata.update(collapsed=True, jupyter={"outputs_hidden": True})
            continue
        answer, gap, rest = cell.source.partition("\n\n")
        if is_answer and not answer.startswith(("#", "<details>", PREDICT)):
            cell.source = f"{FOLD}\n\n{answer}\n\n</details>{gap}{rest}"
        is_answer = PREDICT in cell.source
        is_folding = is_answer or (is_folding and "\n#" not in f"\n{cell.source}")


def refresh(path):
    notebook = nbformat.read(path, as_version=4)
    execute(notebook, path.parent)
    fold_answers(notebook)
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for path in [*map(Path, sys.argv[1:])] or sorted(Path(__file__).parent.glob("*.ipynb")):
        print(path.name, flush=True)
        refresh(path)

"""Writing a run to a file, in the format that the file's name asks for."""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..analysis.facts.history import History
from . import page, perfetto

PICTURES = (".pdf", ".png", ".svg")
FORMATS = (".html", ".json", *PICTURES)


def _picture(history: History, path: Path, dpi: float = 200, **options: Any) -> None:
    from matplotlib import rc_context

    from .plots import plot

    # Text stays text, and with no date or random id the same run always gives the same file.
    undated = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}}.get(path.suffix)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "ipysched", "pdf.fonttype": 42}):
        plot(history, **options).savefig(path, dpi=dpi, metadata=undated)


def destination(path: str | os.PathLike[str]) -> tuple[Path, str]:
    """Return the file to write and its format, or raise if saving there cannot work."""
    suffix, target = Path(path).suffix.lower(), Path(path).expanduser().resolve()
    if suffix not in FORMATS:
        raise ValueError(f"cannot save {str(path)!r}: end its name in one of {', '.join(FORMATS)}")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot save {str(path)!r}: make the folder {target.parent} first")
    if target.is_dir():
        raise IsADirectoryError(f"cannot save {str(path)!r}: it is a folder, so use another name")
    if not all(os.access(each, os.W_OK) for each in (target.parent, target) if each.exists()):
        raise PermissionError(f"cannot save {str(path)!r}: it is read-only, so save elsewhere")
    return target, suffix


def save(history: History, path: str | os.PathLike[str], **options: Any) -> None:
    """Write a file. One that exists is replaced only once the new one is whole.

    A picture takes the options of `plots.plot`, and `dpi`.
    """
    target, suffix = destination(path)
    if options and suffix not in PICTURES:
        raise ValueError(f"a {suffix} file holds the whole run: leave out {', '.join(options)}")
    with TemporaryDirectory(prefix=".ipysched-", dir=target.parent) as folder:
        draft = Path(folder, f"draft{suffix}")
        if suffix == ".html":
            draft.write_text(page.page(history), encoding="utf-8")
        elif suffix == ".json":
            with draft.open("w", encoding="utf-8") as file:
                perfetto.write(history, file)
        else:
            _picture(history, draft, **options)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)

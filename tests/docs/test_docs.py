"""The manual's examples run, and its links lead somewhere."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt
from support.kernel import Kernel

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def examples(page):
    """Return the line and the code of each `python` block."""
    fences = [token for token in tokens(page) if token.type == "fence"]
    return [(fence.map[0] + 1, fence.content) for fence in fences if fence.info.strip() == "python"]


def run_examples(page, folder):
    """Run each block as a cell of one new kernel."""
    with Kernel(cwd=folder) as kernel:
        for line, code in examples(page):
            cell = kernel.attempt(code)
            # A widget's callback shows its traceback, and leaves the cell's status "ok".
            assert cell.ok and not cell.traceback, f"{page.name}, line {line}:\n{cell.error}"


def anchors(page):
    """Return the names that GitHub gives to the headings."""
    found = tokens(page)
    titles = [found[i + 1].content for i, token in enumerate(found) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title).lower().replace(" ", "-") for title in titles}


def broken_links(page):
    def resolves(link):
        target = page.parent / unquote(link.path) if link.path else page
        if link.fragment and target.suffix == ".md" and target.exists():
            return unquote(link.fragment) in anchors(target)
        return target.exists()

    inline = [child for token in tokens(page) for child in token.children or ()]
    links = [child.attrGet("href") or child.attrGet("src") for child in inline]
    return [
        link for link in links if link and not (urlsplit(link).scheme or resolves(urlsplit(link)))
    ]


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_the_examples_of_a_page_run_in_order(page, tmp_path):
    run_examples(page, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_relative_links_of_a_page_resolve(page):
    assert broken_links(page) == []


@pytest.mark.parametrize(
    ("code", "error"), [("1 / 0", "ZeroDivisionError"), ("%%unknown\npass", "UsageError")]
)
def test_a_failing_example_is_reported_with_its_line(tmp_path, code, error):
    page = tmp_path / "page.md"
    page.write_text(f"```py\nnot run(\n```\n\n```python\n{code}\n```\n")
    with pytest.raises(AssertionError, match=rf"(?s)page\.md, line 5:.*{error}"):
        run_examples(page, tmp_path)


def test_a_missing_file_picture_or_heading_is_a_broken_link(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `%run` magic\n"
        "[a](page.md#the-run-magic) [b](#gone) [c](gone.md) ![d](gone.png) `[e](code)`"
    )
    assert broken_links(page) == ["#gone", "gone.md", "gone.png"]

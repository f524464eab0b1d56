"""Settings of the manual's site. The sources are the repository's own pages and notebooks."""

import sys
from pathlib import Path

import ipysched

sys.path.insert(0, str(Path(__file__).parent))

project = html_title = "ipysched"
release = ipysched.__version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx_copybutton", "reference"]
root_doc = "README"
include_patterns = [
    "README.md",
    "CHANGELOG.md",
    "docs/*.md",
    "docs/site/*.rst",
    "notebooks/*.ipynb",
]
default_role = "code"  # docstrings mark code as Markdown does
smartquotes = False  # or --count would get a dash, and "strict" quotes that Python refuses

myst_heading_anchors = 4
nb_execution_mode = "off"  # the course is stored with its outputs, which the tests check
highlight_language = "ipython3"
autodoc_typehints = "none"
autodoc_member_order = "bysource"
add_module_names = False

html_theme = "pydata_sphinx_theme"
html_show_sourcelink = html_show_copyright = False
html_sidebars = {"README": []}

LANGUAGE = '"language_info": {'  # in a notebook's file
PARTS = ["course", "guides", "reference", "explanations"]


def adapt(app, name, source):
    """Give the README the site's contents, and have examples with magics highlighted as cells."""
    source[0] = source[0].replace("```python\n", "```ipython3\n")
    source[0] = source[0].replace(LANGUAGE, f'{LANGUAGE}"pygments_lexer": "ipython3",')
    if name == root_doc:
        source[0] += "\n".join(
            ["\n```{toctree}\n:hidden:", *map("docs/site/{}".format, PARTS), "```"]
        )


def leave_out_of_search(app, doctree):
    """These mention nearly every word, and would bury the page that explains it."""
    if app.env.docname in ("CHANGELOG", "docs/architecture"):
        app.env.metadata[app.env.docname]["no-search"] = True


def write_front_page(app, error):
    front = '<!doctype html><meta http-equiv="refresh" content="0; url=README.html">'
    Path(app.outdir, "index.html").write_text(front)


def setup(app):
    app.connect("source-read", adapt)
    app.connect("doctree-read", leave_out_of_search)
    app.connect("build-finished", write_front_page)

"""The dashboard as one HTML file, which needs no kernel and no network."""

from base64 import b64encode

from ..analysis.facts.history import History
from .dashboard import assets
from .dashboard.packing import pack
from .dashboard.record import record_of

EXPLAINED = 3_000  # waits, at most
EFFORT = 200_000_000  # waits times events, because explaining one may look through the whole run

# The user's text is all inside the record, as base64, so none of it can be read as markup.
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>A run of ipysched</title>
<link rel="icon" href="data:,">
<style>{style}</style>
<body class="ips-page">
<noscript>This dashboard needs JavaScript.</noscript>
<main></main>
<script type="text/plain" id="record">{record}</script>
<script type="module">
{script}
modules.page.show(document.querySelector("main"), document.getElementById("record").textContent);
</script>
</html>
"""


def page(history: History) -> str:
    record = record_of(history, explained=min(EXPLAINED, EFFORT // (history.end + 1)))
    return _PAGE.format(
        style=assets.style(), record=b64encode(pack(record)).decode(), script=assets.script("page")
    )

"""What `ipysched run` says of a run, once the program has ended."""

from ..run import Run

GROUPS, WAITS = 12, 8  # the most rows that are shown


def findings_text(run: Run) -> list[str]:
    """Return a paragraph for each finding. Python has printed the uncaught exceptions already."""
    if not run.trace.recorded:
        return []
    return [repr(finding) for finding in run.findings if finding.kind != "failure"]


def report(run: Run) -> str:
    """Return the requests' figures, those of each group, the top waits, and the slowest's story."""
    from ..analysis.facts.jobs import jobs
    from ..analysis.tables.profile import slowest
    from ..analysis.tables.sheets import group_sheet, request_sheet, wait_sheet
    from ..views.summary import headline, no_time_note, sheet_lines

    if not run.trace.recorded:
        return "there is no report, because the trace was not kept"
    history = run.history
    lines = [headline(run.trace), *no_time_note(history)]
    groups = group_sheet(history, GROUPS)  # whose columns are those of the requests
    for sheet in request_sheet(history), groups, wait_sheet(history, WAITS):
        lines += ["", *sheet_lines(sheet, sheet is not groups)] if len(sheet.names) else []
    for actor in jobs(history).actor[slowest(history)[:1]]:
        lines += ["", "The slowest request:", run.why(history.names[actor])]
    return "\n".join(lines)

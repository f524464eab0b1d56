import pytest


@pytest.fixture
def show(browser, tmp_path):
    """Save a run and open it offline. Any error in the page, or request from it, fails the test."""
    faults = []
    with browser.new_context(offline=True, viewport={"width": 700, "height": 1600}) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda ask: ask.is_navigation_request() or faults.append(ask.url))

        def show(run):
            path = tmp_path / "run.html"
            run.save(path)
            page.goto(path.as_uri())
            page.get_by_role("slider").wait_for()
            return page

        yield show
    assert faults == []

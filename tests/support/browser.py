"""A real Chromium, and a real Jupyter server for it to visit."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

TIMEOUT = 90  # seconds; only a hang takes this long
SETTINGS = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}
# Each window would load two pages for its address bar, which cost more than a dashboard does.
# This list replaces Playwright's, so it repeats those that steady a page and keep it offline.
UNWANTED = """WebUIOmniboxPopup WebUIOmniboxAimPopup SpareRendererForSitePerProcess
AimEnabled DestroyProfileOnBrowserClose HttpsUpgrades MediaRouter NetworkTimeServiceQuerying
OptimizationHints PaintHolding PreconnectToSearch"""
FLAGS = [
    "--disable-gpu",
    "--disable-software-rasterizer",
    f"--disable-features={','.join(UNWANTED.split())}",
]
IDLE = """() => {
    const kernel = window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel;
    return kernel?.connectionStatus === "connected" && kernel.status === "idle";
}"""


def program(*names):
    """Return the first of these on PATH. With none, skip the test, or in CI fail it."""
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"there is no {names[0]} on PATH")
    return path


@contextmanager
def chromium():
    """Yield the Chromium on PATH."""
    path = program("chromium", "chromium-browser")
    expect.set_options(timeout=TIMEOUT * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


class Jupyter:
    """One server for JupyterLab and Notebook 7, which keeps all its files in a folder."""

    def __init__(self, folder):
        self.folder, self.token = Path(folder), secrets.token_hex(16)
        self.notebooks = self.folder / "notebooks"
        self.notebooks.mkdir()
        for name, settings in SETTINGS.items():
            self.configure(name, settings)

    def configure(self, plugin, settings):
        path = self.folder / "settings" / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(settings))

    def __enter__(self):
        places = {
            "JUPYTER_CONFIG_DIR": "config",
            "JUPYTER_DATA_DIR": "data",
            "JUPYTER_RUNTIME_DIR": "runtime",
            "JUPYTERLAB_SETTINGS_DIR": "settings",
            "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
            "IPYTHONDIR": "ipython",
        }
        options = [
            "--no-browser",
            "--allow-root",
            "--ip=127.0.0.1",
            "--port=0",
            f"--IdentityProvider.token={self.token}",
            f"--ServerApp.root_dir={self.notebooks}",
            "--LabApp.expose_app_in_browser=True",
            "--LabApp.extension_manager=readonly",
            "--JupyterNotebookApp.expose_app_in_browser=True",
        ]
        log = self.folder / "server.log"
        with log.open("w") as file:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "jupyterlab", *options],
                env=os.environ | {name: str(self.folder / to) for name, to in places.items()},
                stdout=file,
                stderr=file,
            )
        deadline = time.monotonic() + TIMEOUT
        while not list(self.folder.glob("runtime/jpserver-*-open.html")):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.__exit__()
                raise RuntimeError(f"Jupyter did not start:\n{log.read_text()}")
            time.sleep(0.1)
        (info,) = self.folder.glob("runtime/jpserver-*.json")
        self.url = json.loads(info.read_text())["url"]
        return self

    def __exit__(self, *exception):
        self.process.terminate()
        self.process.wait(TIMEOUT)

    def write(self, cells, app="lab", subshells=True):
        """Return the path and address of a new notebook. `app` is "lab" or "notebook"."""
        self.configure(
            "@jupyterlab/apputils-extension/kernels-settings",
            {"commsOverSubshells": "perCommTarget" if subshells else "disabled"},
        )
        name = f"n{secrets.token_hex(4)}"
        document = nbformat.v4.new_notebook(
            cells=[nbformat.v4.new_code_cell(cell) for cell in cells],
            metadata={"kernelspec": {"name": "python3", "display_name": "Python 3"}},
        )
        path = self.notebooks / f"{name}.ipynb"
        nbformat.write(document, path)
        route = f"lab/workspaces/{name}/tree" if app == "lab" else "notebooks"
        return path, f"{self.url}{route}/{path.name}?token={self.token}"

    @contextmanager
    def open(self, browser, cells, app="lab", subshells=True, width=1280, height=1400):
        """Yield a new notebook of these cells, open in a page and not yet run."""
        path, address = self.write(cells, app, subshells)
        with browser.new_page(viewport={"width": width, "height": height}) as page:
            page.set_default_timeout(TIMEOUT * 1000)
            page.goto(address)
            notebook = Notebook(page, path)
            notebook.wait()
            try:
                yield notebook
            finally:  # the server goes on to other tests, and a live run would never end
                page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")


class Notebook:
    """A notebook that is open in a page."""

    def __init__(self, page, path):
        self.page, self.path = page, path

    def wait(self):
        """Wait until its kernel is connected and idle."""
        self.page.wait_for_function(IDLE)

    def command(self, name, **arguments):
        """Do one of Jupyter's commands, and wait for its end."""
        self.page.evaluate(
            "async (given) => { await jupyterapp.commands.execute(...given); }", [name, arguments]
        )

    def cell(self, index):
        return self.page.locator(".jp-Notebook .jp-CodeCell").nth(index)

    def run(self, *indexes):
        """Run these cells in turn. Return the output area of the last."""
        for index in indexes:
            self.page.evaluate(
                "(index) => { jupyterapp.shell.currentWidget.content.activeCellIndex = index; }",
                index,
            )
            self.command("notebook:run-cell")
        return self.cell(indexes[-1]).locator(".jp-OutputArea")

    def reload(self):
        self.command("docmanager:save")
        self.page.reload()
        self.wait()

    def restart(self):
        self.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
        self.wait()

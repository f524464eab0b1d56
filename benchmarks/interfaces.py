"""Times the same programs through each way in: `python benchmarks/interfaces.py`.

A figure is the seconds that a user waits. For a notebook that is the cell's time in a new kernel,
and for the rest it is a whole new process.
"""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.kernel import Kernel

SIMULATED = "crawler(20)", "crawler(20_000)", "batch(20)", "batch(10_000)"
EXPLORED = "shop(2)", "shop(4)"
IMPORTS = "from everyday import batch, crawler, shop\n"
IN_PYTHON = {
    "simulate": """from ipysched import Scheduler
with Scheduler() as scheduler:
    {call}
    run = scheduler.run()
run.jobs, run.waits, run.findings
""",
    "explore": "from ipysched import explore\nassert explore(lambda: {call}).passed\n",
}


def in_process(folder, source, *command):
    (folder / "program.py").write_text(IMPORTS + source)
    start = perf_counter()
    subprocess.run(
        [sys.executable, *command, "program.py"], cwd=folder, check=True, capture_output=True
    )
    return perf_counter() - start


def in_notebook(folder, call, magic):
    with Kernel(cwd=str(folder)) as kernel:
        kernel.run("%load_ext ipysched\n" + IMPORTS)
        kernel.run(f"%%setup\n{call}")
        start = perf_counter()
        kernel.run(magic)
        return perf_counter() - start


def row(folder, call, mode):
    test = f"def test():\n    {call}\n"
    command = ["-m", "ipysched", "explore"]
    if mode == "simulate":
        command[-1:] = "run", "--clock", "virtual", "--report"
    times = [
        in_process(folder, IN_PYTHON[mode].format(call=call)),
        in_notebook(folder, call, "%run_scheduler" if mode == "simulate" else "%explore --assert"),
        in_process(folder, test, "-m", "pytest", f"--ipysched={mode}"),
        in_process(folder, call, *command),
    ]
    if mode == "simulate":
        times.append(in_process(folder, call, *command, "--save", "page.html"))
    print(f"| {mode} `{call}` |", " | ".join(f"{each:.2f}" for each in times), "|", flush=True)


def main():
    print("| Seconds to | Python | Magics | pytest | Command line | … saving the dashboard |")
    with TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copy(Path(__file__).parent / "workloads" / "everyday.py", folder)
        for call in SIMULATED:
            row(folder, call, "simulate")
        for call in EXPLORED:
            row(folder, call, "explore")
        alone = in_process(folder, "def test():\n    pass\n", "-m", "pytest")
        print(f"pytest alone, on an empty test: {alone:.2f}")


if __name__ == "__main__":
    main()

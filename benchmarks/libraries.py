"""`ipysched explore`, with no options but a budget, on bugs that were reported against libraries.

Each driver in reported/ runs on a release that had its bug, and on the one that mended it.
pip installs those into a folder of their own, the first time.
"""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
VERDICTS = {0: "passes", 1: "fails", 2: "refused", 3: "inconclusive"}


class Bug(NamedTuple):
    driver: str
    package: str
    faulty: str
    mended: str
    report: str  # on GitHub


BUGS = [
    Bug("closed_pool", "urllib3", "1.26.15", "1.26.16", "urllib3/urllib3#1252"),
    Bug("half_made_lexer", "sqlparse", "0.4.4", "0.5.0", "andialbrecht/sqlparse#730"),
    Bug("shrunken_parser_cache", "jmespath", "1.0.1", "1.1.0", "jmespath/jmespath.py#334"),
    Bug("full_agent_cache", "ua-parser", "0.16.0", "0.16.1", "ua-parser/uap-python#132"),
    Bug("zone_cache", "python-dateutil", "2.6.1", "2.7.0", "dateutil/dateutil#428"),
    Bug("stampede", "cachetools", "5.5.2", "6.0.0", "tkem/cachetools#294"),
    Bug("cleared_packrat_cache", "pyparsing", "3.2.3", "3.2.4", "pyparsing/pyparsing#604"),
    Bug("cleared_lru", "repoze.lru", "0.4", "0.5", "repoze/repoze.lru#6"),
    Bug("lost_token", "anyio", "4.9.0", "4.10.0", "agronholm/anyio#947"),
    Bug("extra_token", "anyio", "4.13.0", "4.14.2", "agronholm/anyio#1170"),
]


def installed(package, release, cache):
    folder = cache / f"{package}-{release}" / "site-packages"
    if not folder.exists():
        command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-warn-conflicts"]
        subprocess.run([*command, "--target", folder, f"{package}=={release}"], check=True)
    return folder


def search(driver, folder, runs):
    """Return the verdict, the number of runs, the CPU seconds and the command's whole text."""
    path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-m", "ipysched", "explore", "--runs", str(runs)]
    began = sum(os.times()[2:4])
    done = subprocess.run(
        [*command, HERE / "reported" / f"{driver}.py"], env=os.environ | {"PYTHONPATH": path},
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
    )  # fmt: skip
    text, spent = done.stdout, sum(os.times()[2:4]) - began
    verdict = "exhausted" if "is exhausted" in text else VERDICTS[done.returncode]
    count = re.search(r"(?:^Run|after|failure in) ([\d,]+)", text)
    return verdict, count[1] if count else "-", spent, text


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drivers", nargs="*", help="by default, all")
    parser.add_argument("--cache", type=Path, default=HERE.parent / "build" / "releases")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--verbose", action="store_true", help="print what each search says")
    options = parser.parse_args()
    bugs, told_apart = [bug for bug in BUGS if bug.driver in (options.drivers or [bug.driver])], 0
    for bug in bugs:
        cells, verdicts = [], []
        for release in bug.faulty, bug.mended:
            folder = installed(bug.package, release, options.cache)
            verdict, runs, spent, text = search(bug.driver, folder, options.runs)
            cells.append(f"{release:8}{verdict:10}{runs:>5} runs {spent:5.1f} s")
            verdicts.append(verdict)
            if options.verbose:
                print(text)
        told_apart += verdicts[0] == "fails" and verdicts[1] in ("passes", "exhausted")
        print(f"{bug.report:27}", *cells, sep="  ", flush=True)
    print(f"{told_apart} of {len(bugs)} bugs are told from their mends. The times are CPU times.")


if __name__ == "__main__":
    main()

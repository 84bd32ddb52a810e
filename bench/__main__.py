"""Run every benchmark, or those named, and write their tables into docs/benchmarks.md."""

import argparse
import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
BENCHMARKS = (
    *("paper", "solving", "batches", "files", "paths", "honesty", "real_batches", "models"),
    *("learning", "experiments", "trees", "choices", "kills", "faults", "soak", "history"),
)
_TABLE = re.compile(r"^(<!-- \w+ -->)\n(?:\|.*\n)*", re.MULTILINE)


def with_tables(page, printed):
    """`page`, with each table that was `printed` in place of the table of the same name."""
    lines = [line for line in printed.splitlines(keepends=True) if line.startswith(("<!--", "|"))]
    tables = {table[1]: table[0] for table in _TABLE.finditer("".join(lines))}
    if homeless := [name for name in tables if name not in page]:
        raise LookupError(f"the page has no place for {', '.join(homeless)}")
    return _TABLE.sub(lambda old: tables.get(old[1], old[0]), page)


def run(name):
    """What the benchmark printed, or None if it failed."""
    command, printed = [sys.executable, "-u", "-m", f"bench.{name}"], ""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout:
            print(line, end="", flush=True)
            printed += line
    return None if process.returncode else printed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    failed = []
    for name in parser.parse_args().names or BENCHMARKS:
        if (printed := run(name)) is None:
            failed.append(name)
        else:
            PAGE.write_text(with_tables(PAGE.read_text("utf-8"), printed), "utf-8")
    if failed:
        sys.exit(f"These failed, and their tables are as they were: {', '.join(failed)}")


if __name__ == "__main__":
    main()

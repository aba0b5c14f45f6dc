"""How many times as fast `trend` and `report` are as another version of footprint, on 20 series of 200 commits.

    git worktree add /tmp/released d46c876
    python scripts/bench_trend.py /tmp/released

Times are wall seconds, the best of `--runs`, so use idle cores. The other version's bench_report.py makes the logs,
so that both can read them. Their rows cycle through seven snapshots. With `--own-snapshots` each commit has its own,
which is harder, and slow to set up.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from checkouts import THIS_VERSION, footprint_in
from timing import measure


def make_project(version: Path, folder: Path, options: argparse.Namespace) -> None:
    code = "import bench_report, pathlib\n"
    if options.own_snapshots:
        code += f"bench_report.SNAPSHOTS = {options.commits}\n"
    code += f"bench_report.make_project(pathlib.Path.cwd(), {options.series}, {options.commits}, {options.symbols})"
    path = os.pathsep.join(str(each.resolve()) for each in (version, version / "scripts"))
    subprocess.run(
        [sys.executable, "-c", code], cwd=folder, env=os.environ | {"PYTHONPATH": path}, check=True
    )


def seconds(version: Path, project: Path, command: str, *, runs: int, keep_charts: bool = False) -> float:
    times = []
    for _ in range(runs):
        if not keep_charts:
            shutil.rmtree(project / "footprint-charts", ignore_errors=True)
        times.append(measure([*footprint_in(version), command], cwd=project, runs=1)[0])
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("other", type=Path, help="a checkout of the version to compare with")
    parser.add_argument("--series", type=int, default=20)
    parser.add_argument("--commits", type=int, default=200)
    parser.add_argument("--symbols", type=int, default=2000, help="in each snapshot")
    parser.add_argument("--own-snapshots", action="store_true")
    parser.add_argument("--runs", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        project, runs = Path(name), options.runs
        make_project(options.other, project, options)
        before = {
            command: seconds(options.other, project, command, runs=runs) for command in ("trend", "report")
        }
        for title, command, keep_charts in (
            ("trend, with no charts yet", "trend", False),
            ("trend again", "trend", True),
            ("report", "report", False),
        ):
            now = seconds(THIS_VERSION, project, command, runs=runs, keep_charts=keep_charts)
            ratio = before[command] / now
            print(
                f"{title}: {now:.1f} s against {before[command]:.1f} s, {ratio:.1f} times as fast (goal: 4)"
            )


if __name__ == "__main__":
    main()

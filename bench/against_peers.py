"""Times hullscope beside its peers, checks that their answers agree, and judges the targets.

It writes results.json, results.md and plots; see docs/reference/performance.md.
Exit status: 0 all is well,
1 an answer differs or a contender failed, 3 a target is missed or was not judged.
"""

import argparse
import importlib.util
import os
import re
import shlex
import shutil
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from suite import jobs, report
from suite.inputs import Inputs
from suite.records import Results
from suite.runner import Runner
from suite.verdicts import exit_status


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("inputs", type=Path, help="a folder that tools/make_benchmark_inputs.py wrote")
    add("--output", type=Path, default="build/results", help="a folder (default: %(default)s)")
    add("--jobs", type=pattern, default="", help="a regular expression for the jobs' names")
    add("--peers", type=pattern, default="", help="a regular expression for the peers' names")
    add("--list", action="store_true", help="print the jobs' names and stop")
    add("--device", default="cpu", help="cpu, cuda or cuda:N, or several with commas between")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="for every contender")
    add("--python", type=Path, action="append", default=[], help="has peers that this one lacks")
    add(
        "--program", type=Path, default="build/bin/hullscope", help="with hullscope-bench beside it"
    )
    add("--time-limit", type=int, default=120, help="seconds for one contender on one job; 0: none")
    return parser


def describe(parser: argparse.ArgumentParser, options: argparse.Namespace) -> Results:
    """Ends the program unless every device that was asked for is usable."""
    if not importlib.util.find_spec("hullscope"):
        parser.error("this Python lacks the hullscope package: run pip install .")
    import hullscope

    listed = hullscope.devices()
    devices = {}
    for name in options.device.split(","):
        found = [each for each in listed if name in (each.device, each.device.partition(":")[0])]
        if not found or not found[0].usable:
            parser.error(f"cannot run on {name}: {found[0].reason if found else 'no such device'}")
        devices[found[0].device] = found[0].description
    # The folders' names are of no use to a reader of the results.
    command = ["python", "bench/against_peers.py", "INPUTS"]
    for flag, value in (("--jobs", options.jobs.pattern), ("--peers", options.peers.pattern)):
        command += [flag, value] if value else []
    command += ["--device", options.device, "--threads", str(options.threads)]
    return Results(shlex.join(command), hullscope.__version__, options.threads, devices)


def write(results: Results, folder: Path) -> None:
    (folder / "results.json").write_text(report.as_json(results))
    plots = []
    if importlib.util.find_spec("matplotlib"):
        from suite.plots import draw

        plots = draw(results, folder)
    else:
        print("There are no plots, because matplotlib is absent.", file=sys.stderr)
    page = report.markdown(results, plots)
    (folder / "results.md").write_text(page)
    print(page)


def main() -> int:
    parser = make_parser()
    options = parser.parse_args()
    chosen = jobs.select(options.jobs, with_targets="cpu" in options.device.split(","))
    if options.list:
        print(*(job.name for job in chosen), sep="\n")
        return 0
    if not options.inputs.is_dir():
        parser.error(f"{options.inputs} is not a folder")
    if options.threads < 1 or options.time_limit < 0:
        parser.error("--threads must be at least 1, and --time-limit at least 0")
    for python in options.python:
        if not shutil.which(python):
            parser.error(f"{python} is not a program")
    results = describe(parser, options)
    start = time.perf_counter()
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(
            Runner(
                Inputs(options.inputs, Path(scratch)),
                list(results.devices),
                options.threads,
                [Path(sys.executable), *options.python],
                options.program.absolute(),
                options.peers,
                options.time_limit,
            )
        ) as runner,
    ):
        chosen = [job for job in chosen if runner.devices_for(job)]
        if not chosen:
            parser.error(f"no job on {options.device} matches; --list prints their names")
        options.output.mkdir(parents=True, exist_ok=True)
        results.peaks = {device: runner.peak(device) for device in results.devices}
        for job in chosen:
            results.outcomes.append(runner.run(job))
            results.seconds = time.perf_counter() - start
            line = report.progress(results.outcomes[-1])
            print(f"[{results.seconds:4.0f} s] {line}", file=sys.stderr, flush=True)
    write(results, options.output)
    return exit_status(results)


if __name__ == "__main__":
    sys.exit(main())

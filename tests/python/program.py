"""Runs the command line on files in the current folder."""

import json
import resource
import subprocess
from importlib.util import find_spec
from pathlib import Path

import numpy as np

PROGRAM = Path(find_spec("hullscope").origin).parent / "bin" / "hullscope"


def run(*arguments, memory=None):
    """`memory` caps the address space, in bytes."""
    with subprocess.Popen(
        [
            "sh",
            "-c",
            'read -r go; exec "$@"',
            "sh",
            PROGRAM,
            *arguments,
            "--device=cpu",
            "--threads=1",
        ],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        errors="replace",
    ) as process:
        if memory:
            resource.prlimit(process.pid, resource.RLIMIT_AS, (memory, memory))
        out, err = process.communicate("\n")
    return subprocess.CompletedProcess(arguments, process.returncode, out, err)


def report(*arguments):
    done = run(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def expect_rows(source, expected, *options):
    """Each row that was read must lie as far from a random point as its row of `expected`.

    Gives the report on that input.
    """
    expected = np.asarray(expected, dtype=float).reshape(len(expected), -1)
    point = np.random.default_rng(7).normal(size=(1, expected.shape[1]))
    if any(option.startswith("--columns") for option in options):
        # The selection would apply to the point too, so the rows meet each other instead.
        np.save("clean.npy", expected)
        inputs = report("dimension", source, "--k=2", "--local=read.npy", *options)["inputs"]
        report("dimension", "clean.npy", "--k=2", "--local=expected.npy")
        np.testing.assert_array_equal(np.load("read.npy"), np.load("expected.npy"))
        return inputs[0]
    np.save("point.npy", point)
    inputs = report("membership", "point.npy", source, "--distances=read.npy", *options)["inputs"]
    np.testing.assert_allclose(
        np.load("read.npy"), np.linalg.norm(expected - point, axis=1), rtol=1e-12
    )
    return inputs[1]


def expect_refusal(source, cause, *options, memory=None):
    """Gives the message."""
    done = run("dimension", source, "--k=2", *options, memory=memory)
    assert (done.returncode, done.stdout) == (2, ""), done.stderr or done.stdout
    assert done.stderr.startswith(f"hullscope: {source} ")
    assert cause in done.stderr
    assert done.stderr.count("\n") == 1
    return done.stderr

import subprocess
import sys
import textwrap

import numpy as np
import pytest


@pytest.fixture
def rows():
    return np.random.default_rng(0).normal(size=(300, 5))


@pytest.fixture
def queries():
    return np.random.default_rng(1).normal(size=(80, 5))


@pytest.fixture
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run_python(tmp_path):
    """Runs a script in a new interpreter, and gives what it printed."""

    def run(script):
        command = [sys.executable, "-c", textwrap.dedent(script)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def own_folder(tmp_path, monkeypatch):
    """Runs a test in an empty folder, with a command that decodes through this Python."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HULLSCOPE_PYTHON", sys.executable)

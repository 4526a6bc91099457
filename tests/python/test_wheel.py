"""The installed package stands alone."""

import json
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import hullscope

PACKAGE = Path(hullscope.__file__).parent


def test_the_command_gives_the_same_json_and_its_own_exit_status(rows, tmp_path):
    np.save(tmp_path / "rows.npy", rows)
    command = [Path(sys.executable).with_name("hullscope"), "dimension", tmp_path / "rows.npy"]
    printed = json.loads(subprocess.check_output([*command, "--json"]))
    summary = hullscope.intrinsic_dimension(rows).to_dict()
    del summary["seconds"]
    assert printed.items() >= summary.items()
    assert subprocess.run([*command, "--k", "1"], capture_output=True).returncode == 2


def test_the_command_reads_what_only_python_can(rows, tmp_path):
    pq.write_table(pa.table({"embedding": rows.tolist()}), tmp_path / "rows.parquet")
    command = [Path(sys.executable).with_name("hullscope"), "dimension", tmp_path / "rows.parquet"]
    printed = json.loads(subprocess.check_output([*command, "--json"]))
    assert printed["value"] == hullscope.intrinsic_dimension(rows).value


def test_only_the_toolchains_libraries_come_from_the_system():
    for binary in PACKAGE / "bin" / "hullscope", hullscope._core.__file__:
        listing = subprocess.check_output(["ldd", binary], text=True)
        found = dict(re.findall(r"(\S+?)\.so\S* => (.*)", listing))
        outside = {name for name, path in found.items() if not path.startswith(str(PACKAGE))}
        assert "libhullscope" in found
        # Under conda, a library that the package carries may be found in the environment first.
        carried = {path.name.split(".")[0] for path in PACKAGE.glob("lib*/*.so*")}
        system = {"libc", "libm", "libdl", "libpthread", "librt", "libgcc_s", "libstdc++", "libz"}
        assert outside - carried <= system
        assert not [name for name in outside if name.startswith("libhullscope")]


def test_metadata_types_and_licences():
    assert metadata.version("hullscope") == hullscope.__version__
    required = [line for line in metadata.requires("hullscope") if "extra" not in line]
    assert [re.match(r"\w+", line)[0] for line in required] == ["numpy"]
    assert (PACKAGE / "py.typed").exists()
    licences = {folder.name for folder in (PACKAGE / "licenses").iterdir()}
    assert licences >= {"cli11", "eigen", "fast_float", "fmt", "highway", "json", "qhull"}
    assert licences >= {"nanobind", "robin_map"}
    assert hullscope._core.__file__.endswith(".abi3.so") == (sys.version_info >= (3, 12))


def test_numpy_alone_is_enough_and_a_missing_extra_is_named(run_python):
    printed = run_python("""
        import sys
        sys.modules.update(torch=None, matplotlib=None, pandas=None, jax=None)
        import hullscope
        result = hullscope.intrinsic_dimension([[x * x] for x in range(30)])
        for use in result.plot, lambda: hullscope.torch:
            try:
                use()
            except ImportError as error:
                print(str(error).split()[-1])
    """)
    assert printed == "'hullscope[plot]'\n'hullscope[torch]'\n"

"""tools/check_layers.py accepts a small tree that keeps the rules, and finds each kind of fault."""

import check_layers
import pytest

SOUND = {
    "host/base/errors.hpp": '#include <vector>\n#include "hullscope/errors.hpp"',
    "host/kernels/team.hpp": '#include "host/base/errors.hpp"',
    "host/backend/backend.hpp": '#include "host/kernels/team.hpp"',
    "cuda/scan/product.cu": '#include "host/backend/backend.hpp"\n#include "cuda/lanes.cuh"',
    "host/hull/hull.hpp": '// Ranks may divide the rows.\n#include "host/dimension/mle.hpp"',
    "host/volume/volume.hpp": '#include "host/theory/ball.hpp"',
    "host/scaling/law.hpp": '#include "host/volume/volume.hpp"',
    "host/distributed/ranks.hpp": "class Ranks;",
    "host/api/run.cpp": '#include "host/distributed/ranks.hpp"\nvoid run(Ranks& ranks);',
    "host/readers/text/table.cpp": '#include "host/base/errors.hpp"',
    "python/hullscope/__init__.py": "from . import _core\nfrom ._calls import knn",
    "python/hullscope/_core.pyi": "",
    "python/hullscope/_calls.py": "import torch\nfrom . import _core\nfrom ._results import Result",
    "python/hullscope/_results.py": "",
    "python/hullscope/torch/__init__.py": "from ._monitor import Monitor",
    "python/hullscope/torch/_monitor.py": "from .._calls import knn",
}


def check(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return check_layers.main(root)


def test_a_sound_tree_passes(tmp_path, capsys):
    assert (check(tmp_path, SOUND), capsys.readouterr().out) == (0, "")


@pytest.mark.parametrize(
    ("name", "text", "fault"),
    [
        ("host/frame/x.cpp", '\n#include "host/hull/hull.hpp"', "x.cpp:2: host/frame may not"),
        ("host/frame/x.cpp", '#include "../hull/hull.hpp"', "may not include host/hull/hull.hpp"),
        ("cuda/scan/x.cuh", "#  include <host/data/rows.hpp>", "cuda may not include"),
        ("host/kernels/x.hpp", '#include "host/backend/backend.hpp"', "host/kernels may not"),
        ("host/readers/x.cpp", '#include "host/kernels/team.hpp"', "host/readers may not"),
        ("host/dimension/x.cpp", '#include "host/hull/hull.hpp"', "hull includes host/dimension"),
        ("host/theory/x.cpp", '#include "host/scaling/law.hpp"', "volume includes host/theory"),
        ("host/extras/x.cpp", "", "host/extras is not in the table"),
        ("host/search/x.hpp", "class Ranks;", "x.hpp: only host/distributed and host/api"),
        ("python/hullscope/_results.py", "from ._calls import knn", "_calls.py:3: hullscope._ca"),
        ("python/hullscope/_results.py", "def f():\n from .torch import Monitor", "a cycle"),
        ("python/hullscope/_results.py", "if TYPE_CHECKING:\n import hullscope._calls", "a cycle"),
        ("python/hullscope/_results.py", "from . import knn", "_results imports hullscope\n"),
        ("python/hullscope/torch/_monitor.py", "from .. import torch", "a cycle"),
    ],
)
def test_a_fault_is_found(tmp_path, capsys, name, text, fault):
    assert check(tmp_path, SOUND | {name: text}) == 1
    assert fault in capsys.readouterr().out

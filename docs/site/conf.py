"""Sphinx's settings for the site, which tools/docs.sh builds.

The source is the whole repository, so that a link between two files works both there and on the
site. The README is the home page.
"""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "python"), str(ROOT / "docs/site")]
sys.dont_write_bytecode = True

project = "hullscope"
release = re.findall(r"project\(hullscope VERSION ([\d.]+)", (ROOT / "CMakeLists.txt").read_text())[
    0
]

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "breathe", "generated"]
root_doc = "README"
include_patterns = ["*.md", "docs/**", "tools/sample/README.md"]
exclude_patterns = ["build*", ".*"]
myst_heading_anchors = 4
smartquotes_action = "D"  # Quotes stay straight, because most of them mark strings.
# An indented block holds shell commands or their output.
highlight_language = "none"

html_theme = "furo"
html_title = f"hullscope {release}"
html_static_path = ["style.css"]
html_css_files = ["style.css"]
html_show_copyright = False
html_copy_source = False

# The package is imported from its source, without the compiled extension or any framework.
autodoc_mock_imports = [
    "hullscope._core",
    "lightning",
    "lightning_utilities",
    "sklearn",
    "torch",
    "transformers",
]
autodoc_default_options = {"members": True, "undoc-members": True}
autodoc_member_order = "bysource"
napoleon_use_ivar = True
autodoc_inherit_docstrings = False
default_role = "py:obj"
python_use_unqualified_type_names = True
maximum_signature_line_length = 90
toc_object_entries_show_parents = "hide"

breathe_projects = {"hullscope": ROOT / "build/docs/xml"}
breathe_default_project = "hullscope"
breathe_show_include = False
# Every header opens the same namespace.
suppress_warnings = ["duplicate_declaration.cpp"]

"""A Sphinx extension that adds what is generated to three pages: the sidebar's contents to the
README, and the listings to the two API pages. A new page, name or header needs no entry here.
"""

import importlib
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Union

from sphinx.ext.autodoc.mock import _MockObject, mock
from sphinx.util.inspect import signature, stringify_signature

# Annotations such as `Tensor | None` are evaluated on import, and Sphinx's mocks lack the operator.
_MockObject.__or__ = lambda self, other: Union[self, other]  # noqa: UP007
_MockObject.__ror__ = lambda self, other: Union[other, self]  # noqa: UP007

# The tables of fields serve the library's own JSON, flags and keywords.
INTERNAL_HEADERS = ("hullscope", "fields", "option_fields", "result_fields")
FIRST_HEADERS = ("context", "matrix_view", "analysis", "dimension", "membership", "reference")


def contents(readme: str) -> Iterator[str]:
    """Each table under a third-level heading becomes a part of the sidebar."""
    for section in readme.split("\n### ")[1:]:
        yield f"```{{toctree}}\n:hidden:\n:caption: {section.splitlines()[0]}"
        for title, path in re.findall(r"^\| \[(.+?)\]\((.+?)\.md\)", section, re.MULTILINE):
            yield f"{title} <{path}>"
        yield "```"


def section(title: str, *directives: str) -> str:
    return "\n".join([f"\n## {title}\n", "```{eval-rst}", *directives, "```"])


def kind_of(item: Any) -> str:
    if inspect.isfunction(item):
        return "Functions"
    if issubclass(item, Exception):
        return "Errors"
    if item.__module__.endswith("_results"):
        return "Results"
    return "Options" if item.__module__.endswith(("_options", "_progress")) else "Classes"


def python_api(app: Any) -> Iterator[str]:
    with mock(app.config.autodoc_mock_imports):
        package = importlib.import_module("hullscope")
    kinds: dict[str, list[str]] = {
        kind: [] for kind in ("Functions", "Classes", "Options", "Results", "Errors")
    }
    # Every result has the fields of this class, which the package does not export.
    kinds["Results"].append(".. autoclass:: hullscope._results.RunInfo\n")
    for name in package.__all__:
        if not inspect.ismodule(item := getattr(package, name)):
            directive = "autofunction" if inspect.isfunction(item) else "autoclass"
            kinds[kind_of(item)].append(f".. {directive}:: hullscope.{name}\n")
    kinds["Options"].append(".. autoclass:: hullscope._options.AnalysisRunOptions\n")
    for kind, directives in kinds.items():
        yield section(kind, *directives)
    for path in sorted(Path(package.__path__[0]).glob("[a-z]*")):
        if path.suffix == ".py" or path.is_dir():
            yield section(f"hullscope.{path.stem}", f".. automodule:: hullscope.{path.stem}")


def cpp_api(app: Any) -> Iterator[str]:
    names = sorted(path.stem for path in (app.srcdir / "include/hullscope").glob("*.hpp"))
    for name in dict.fromkeys([*FIRST_HEADERS, *names]):
        if name not in INTERNAL_HEADERS:
            yield section(f"{name}.hpp", f".. doxygenfile:: {name}.hpp")


def extend_page(app: Any, name: str, source: list[str]) -> None:
    pages = {
        "README": contents(source[0]),
        "docs/api/python": python_api(app),
        "docs/api/cpp": cpp_api(app),
    }
    if name.startswith("docs/api/"):
        # The page's own contents then list functions and classes, without their members.
        source[0] = f"---\ntocdepth: {4 if name.endswith('cpp') else 3}\n---\n{source[0]}"
    source[0] += "".join(f"\n{part}" for part in pages.get(name, ()))


def adapt_docstring(
    _app: Any, kind: str, _name: str, _item: Any, _options: Any, lines: list[str]
) -> None:
    """Marks an indented block after a blank line as Python code."""
    text = re.sub(r"(?m)^(\S.*\n\n)(?=    \S)", r"\1.. code:: python\n\n", "\n".join(lines))
    if text and kind in ("attribute", "property"):
        # Napoleon would take the words before a colon in the first line for a type.
        text = f".. A comment comes first.\n\n{text}"
    lines[:] = text.split("\n")


def class_signature(_app: Any, kind: str, _name: str, item: Any, *_: Any) -> tuple[str, str] | None:
    if kind == "class" and kind_of(item) == "Results":
        # Only the library makes a result, and its fields are listed anyway.
        return "", ""
    if kind == "class" and issubclass(item, _MockObject):
        # The mock of its base class would otherwise give the signature.
        own = signature(item.__init__, bound_method=True)
        return stringify_signature(
            own, show_return_annotation=False, unqualified_typehints=True
        ), ""
    return None


def setup(app: Any) -> dict[str, bool]:
    # This runs before Napoleon, which has the priority 500 and indents its own sections.
    app.connect("autodoc-process-docstring", adapt_docstring, priority=400)
    app.connect("autodoc-process-signature", class_signature)
    app.connect("source-read", extend_page)
    return {"parallel_read_safe": True}

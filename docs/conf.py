"""The manual as a site: sphinx-build -W -c docs . build/site

The source folder is the repository, so that a link between pages works both here and on the site.
"""

import re
from importlib import import_module
from pathlib import Path
from typing import Any

project = "csboost"
version = release = import_module(project).__version__

extensions = ["myst_parser", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
root_doc = "docs/index"
include_patterns = [
    "README.md",
    "CHANGELOG.md",
    "CONTRIBUTING.md",
    "docs/**",
    "reference/*.md",
    "csboost/**/README.md",
]
exclude_patterns = [".*", "build", "docs/_site"]
# Absolute, or autosummary looks in the source folder and silently takes its own templates.
templates_path = [str(Path(__file__).parent / "_site/templates")]

myst_heading_anchors = 3
smartquotes = False
highlight_language = "none"

default_role = "literal"
add_module_names = False
autodoc_typehints = "none"
autosummary_ignore_module_all = False
napoleon_google_docstring = False
# As plain lists; in Sphinx's own fields the underscore that ends a name would make it a link.
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_param = False
napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"{project} {version}"
html_static_path = ["_site/static"]
html_css_files = ["manual.css"]
html_extra_path = ["_site/root"]
html_show_copyright = False
html_copy_source = False

# These are added at build time, so that the pages stay plain Markdown in the repository.
_SUBPAGES = {
    "docs/api": ["docstrings"],
    "docs/paper": ["/csboost/datasets/data/README"],
    "reference/README": ["C45", "HPWR"],
}


def _add_links(app: Any, name: str, source: list[str]) -> None:
    if name == "docs/api":
        source[0] = re.sub(r"^## `(.+)`\n(?:(?!## ).*\n)*", _link_names, source[0], flags=re.M)
    if name in _SUBPAGES:
        source[0] += "\n".join(["", "```{toctree}", ":hidden:", "", *_SUBPAGES[name], "```", ""])


def _link_names(section: re.Match[str]) -> str:
    """Link the names in a module's tables to their docstrings."""
    link = rf"| [`\1`](generated/{section[1]}.\1.rst)"
    return re.sub(r"^\| `(\w+)`", link, section[0], flags=re.M)


def setup(app: Any) -> None:
    app.connect("source-read", _add_links)

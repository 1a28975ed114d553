"""The manual as a site: sphinx-build -W -c docs . build/site

The source folder is the repository, so that a link between pages works both here and on the site.
"""

from importlib import import_module
from pathlib import Path

project = "csboost"
version = release = import_module(project).__version__

extensions = ["myst_parser", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
root_doc = "docs/index"
include_patterns = ["*.md", "docs/**", "reference/*.md", "csboost/datasets/data/README.md"]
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
html_extra_path = ["_site/root"]
html_show_copyright = False
html_copy_source = False

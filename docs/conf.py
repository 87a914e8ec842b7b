"""Sphinx settings."""

project = "sktime-glide"
copyright = "2027, the sktime-glide developers"
extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc"]
exclude_patterns = ["_build"]
html_theme = "pydata_sphinx_theme"
html_sidebars = {"**": []}
myst_heading_anchors = 3
autodoc_typehints = "none"
autodoc_default_options = {"members": True}
autodoc_inherit_docstrings = False
numpydoc_show_class_members = False

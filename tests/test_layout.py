"""Imports run one way, and the array layers know nothing of pandas or sktime."""

import ast
from pathlib import Path

import pytest

import sktime_glide

LABELLED = {"pandas", "sktime"}
MAY_IMPORT = {
    "nn": set(),
    "graphs": set(),
    "training": {"nn", "graphs"},
    "frames": LABELLED,
    "datasets": LABELLED,
    "transformations": LABELLED | {"frames", "graphs"},
    "forecasting": LABELLED | {"frames", "training"},
}


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_imports(layer):
    found = set()
    for path in (Path(sktime_glide.__file__).parent / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                module = getattr(node, "module", node.names[0].name)
                found.add(module.removeprefix("sktime_glide.").split(".")[0])
    watched = {*MAY_IMPORT, *LABELLED, "benchmarking", "plotting", "sktime_glide"}
    assert found & watched <= MAY_IMPORT[layer] | {layer}

"""Dependencies point one way, in both languages. docs/architecture.md has the picture."""

import ast
import graphlib
import re

from conftest import ROOT

LAYERS = ["carshape", "base", "kernels", "image", "network", "forest", "shape", "edges", "detect", "model"]
LAYERS += ["align", "pose", "fit", "track", "training"]


def test_a_cpp_folder_includes_only_those_below_it():
    source, includes = ROOT / "cpp/src", {}
    for file in source.rglob("*.[ch]pp"):
        name = file.relative_to(source)
        includes[name.as_posix()] = re.findall(r'#include "(.+)"', file.read_text("utf-8"))
        for other in includes[name.as_posix()]:
            assert LAYERS.index(other.split("/")[0]) <= LAYERS.index(name.parts[0]), f"{name} includes {other}"
    assert len(list(graphlib.TopologicalSorter(includes).static_order())) > 100


def test_python_modules_import_each_other_without_a_cycle():
    """Only imports at the top count; a package's __init__ stands for the package."""
    root, imports = ROOT / "python", {}
    files = {
        ".".join(f.relative_to(root).with_suffix("").parts).removesuffix(".__init__"): f for f in root.rglob("*.py")
    }
    for module, file in files.items():
        wanted = [n for n in ast.parse(file.read_text("utf-8")).body if isinstance(n, ast.ImportFrom)]
        names = {(f"{node.module}.{alias.name}", node.module) for node in wanted for alias in node.names}
        imports[module] = {own if own in files else home for own, home in names if own != "carshape._core"}
    order = list(graphlib.TopologicalSorter(imports).static_order())
    assert order.index("carshape.model") < order.index("carshape.training") and len(files) > 50

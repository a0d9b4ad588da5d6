"""The shape that docs/architecture.md describes, and docs that agree with the tree."""

import ast
import re

import pytest
from helpers import ROOT
from manual import PAGES

SOURCE = ROOT / "src/arasid"


def imports_of(path):
    """Each imported module or name in full, from within functions too."""
    nodes = [node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Import | ast.ImportFrom)]
    names = (f"{getattr(node, 'module', '')}.{alias.name}".lstrip(".") for node in nodes for alias in node.names)
    return [name for name in names if name.startswith("arasid.")]


def test_imports_run_down_the_table_of_packages():
    order = re.findall(r"^\| `([a-z.]+)` \|", (ROOT / "docs/architecture.md").read_text(), re.M)

    def level(module):
        """A package without a row shares its parent's. `errors` lies below everything."""
        own = [name for name in order if f"{module}.".startswith(f"arasid.{name}.")]
        return order.index(max(own, key=len)) if own else len(order)

    packages = {".".join(path.parent.relative_to(SOURCE).parts) for path in SOURCE.glob("*/**/__init__.py")}
    assert {name for name in packages if "." not in name} <= set(order) <= packages
    for path in set(SOURCE.rglob("*.py")) - {SOURCE / "__init__.py"}:
        module = ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts)
        assert [name for name in imports_of(path) if level(name) < level(module)] == [], module


def test_no_step_imports_another():
    assert [name for path in SOURCE.glob("recipe/steps/*.py") for name in imports_of(path) if ".steps." in name] == []


@pytest.mark.parametrize("script", sorted(ROOT.glob("steps/*.sh")), ids=lambda path: path.stem)
def test_a_steps_script_offers_just_its_functions_options(script):
    module = ast.parse((SOURCE / f"recipe/steps/{script.stem}.py").read_text())  # importing some needs PyTorch
    (function,) = (node for node in module.body if getattr(node, "name", "") == "run")
    wanted = {parameter.arg for parameter in function.args.kwonlyargs}
    wanted = wanted - {"launcher"} | {"nj", "cmd"} if "launcher" in wanted else wanted
    assert set(re.findall(r"^([a-z_]+)=", script.read_text(), re.M)) == wanted


@pytest.mark.parametrize("page", PAGES, ids=lambda path: str(path.relative_to(ROOT)))
def test_links_and_named_source_files_exist(page):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    for name in re.findall(r"`(\w+(?:/\w+)+\.(?:py|sh|conf))\b", text):
        assert (ROOT / name).exists() or (SOURCE / name).exists(), name

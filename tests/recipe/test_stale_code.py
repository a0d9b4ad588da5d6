"""Nothing outlives the code that made it. These tests edit a copy of the source, as a researcher would."""

import ast
import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from helpers import ROOT, json_lines, run, tables, voice, voices_dir, wav

from arasid.util import provenance

PACKAGE = Path(provenance.__file__).parents[1]


@pytest.fixture
def copy(tmp_path):
    """Runs a command on a copy of the package, in which `edit` replaces a text or adds a line."""
    folder = shutil.copytree(PACKAGE, tmp_path / "src/arasid")

    def call(*command, stage="", status=0):
        return run(*command, env={"PYTHONPATH": str(folder.parent), "ARASID_STAGE": str(stage)}, status=status)

    def edit(name, new, old=""):
        text = (folder / name).read_text()
        assert old in text
        (folder / name).write_text(text.replace(old, new) if old else f"{text}\n{new}\n")

    call.edit = edit
    return call


REVERSED = "_plain = {0}\n{0} = lambda *given, **more: _plain(*given, **more)[:, ::-1].copy()"


@pytest.mark.slow
def test_an_edit_remakes_what_depends_on_it_and_no_more(copy, tmp_path):
    data, model = voices_dir(tmp_path / "data", (1, 2), 2, 2), tmp_path / "ubm"

    def features(*options):
        return copy("steps/make_mfcc.sh", *options, data, stage=2).stderr

    def ubm(status=0):
        return copy("steps/train_ubm.sh", "--opts", "--num-gauss=2", data, model, stage=3, status=status).stderr

    features(), ubm()
    before = (model / "model.json").read_text()
    copy.edit("recipe/report/plots.py", "WIDER = True")
    assert "up to date" in ubm()

    copy.edit("frontend/mfcc.py", REVERSED.format("cepstra"))
    assert "arasid/frontend/mfcc.py has changed since it was made; rerun from stage 2" in ubm(status=1)
    assert "again: arasid/frontend/mfcc.py has changed\n" in features()
    assert "feats.scp has changed" in ubm()
    assert (model / "model.json").read_text() != before

    copy.edit("models/ubm_training.py", "WIDER = True")
    copy.edit("frontend/mfcc.py", "# a comment")
    assert "up to date" in features()


STEP = """
import sys
from pathlib import Path
from arasid.recipe.engine.command import run_command
from arasid.recipe.engine.step import making

def run(source: Path, product: Path, *, size: int = 1):
    with making("count", product, [source], size) as step:
        from helper import WORD
        (step.output / "text").write_text(WORD * size)

sys.exit(run_command(run, sys.argv[1:]))
"""
RECIPE = """#!/usr/bin/env bash
set -euo pipefail
stage=1 stop_stage=2 work="" conf="" nj="" cmd=""
size=1
. {root}/utils/recipe.sh
echo "$_command"
step() {{ python "$work/step.py" "$@"; }}
if stage 1 first; then for _ in 1 2; do step --size $size "$work/source" "$work/first"; done; fi
if stage 2 second; then step "$work/first" "$work/second"; fi
"""


def test_force_and_the_reasons_in_a_recipe_of_ones_own(tmp_path):
    files = {"step.py": STEP, "helper.py": "WORD = 'a'", "source": "", "run.sh": RECIPE.format(root=ROOT)}
    tables(tmp_path, **files)

    def recipe(*options, status=0):
        done = run("bash", tmp_path / "run.sh", *options, status=status)
        assert "--force" not in done.stdout  # the command that RESULTS records
        return done.stderr

    def second_alone():
        step = [sys.executable, tmp_path / "step.py", tmp_path / "second", tmp_path / "third"]
        return run(*step, status=1).stderr

    recipe()
    assert recipe("--force", "--stop-stage", 1).count("first again: --force was given") == 1
    assert "first has changed since it was made; rerun from stage 2" in second_alone()
    assert "second again: " in recipe("--force", "false", "--stage", 2)

    tables(tmp_path, **{"helper.py": "WORD = 'bc'"})
    assert "helper.py has changed since it was made; rerun from stage 1" in second_alone()
    assert "helper.py has changed; its settings have changed" in recipe("--size", 2, "--stop-stage", 1)
    assert (tmp_path / "first/text").read_text() == "bcbc"

    stamp = json.loads((tmp_path / "first/.stamp.json").read_text())
    del stamp["code"], stamp["forced"]
    (tmp_path / "first/.stamp.json").write_text(json.dumps(stamp))
    assert "cannot be read; rerun the step that made it" in second_alone()


@pytest.mark.parametrize(
    ("given", "forced", "left"),
    [
        ("--force a", True, "a"),
        ("--nj 2 --force true --opts=x a", True, "--nj 2 --opts=x a"),
        ("--force=true --force=false", True, ""),
        ("--opts --force -- --force", False, "--opts --force -- --force"),
        ("--help", False, "--help"),
    ],
)
def test_force_is_taken_only_where_an_option_stands(given, forced, left):
    script = 'set -eu; . utils/force.sh; echo "${ARASID_FORCE:+forced}:$*"'
    assert run("bash", "-c", script, "-", *given.split()).stdout == f"{'forced' * forced}:{left}\n"


def test_a_step_takes_force_and_says_so_in_its_help(tmp_path):
    data = voices_dir(tmp_path / "data", (1,), 1, 1)
    said = [run("steps/write_audio.sh", *option, data, tmp_path / "out").stderr for option in ([], ["--force"])]
    assert ["--force was given" in text for text in said] == [False, True]
    assert "\n  --force " in run("steps/write_audio.sh", "--help").stdout


@pytest.mark.slow
def test_a_homes_cache_follows_the_code(copy, tmp_path):
    cache, clip = tmp_path / "default home/cache", wav(tmp_path / "b.wav", voice(1, 3, 1))

    def score():
        return json_lines(copy("arasid", "identify", clip, "--whole", "--json").stdout)[0]["scores"]["ann"]

    copy("arasid", "enroll", "ann", wav(tmp_path / "a.wav", voice(1, 6)), "--preset", "builtin")
    files = set(cache.rglob("*"))
    copy.edit("cli/timeline.py", "WIDER = True")
    copy.edit("embedders/pretrained.py", "# a comment")
    copy.edit("embedders/pretrained.py", "Speaker networks,\n\nheld", "Pretrained speaker networks, held")
    before = score()
    assert set(cache.rglob("*")) == files
    copy.edit("embedders/pretrained.py", REVERSED.format("network_input"))
    after = score()
    shutil.rmtree(cache)
    assert before != after == score()


class WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node):
        return None if isinstance(node.value, ast.Constant) and isinstance(node.value.value, str) else node


def test_a_digest_leaves_out_comments_and_docstrings_and_nothing_else():
    for path in PACKAGE.rglob("*.py"):
        tree = WithoutDocstrings().visit(ast.parse(source := path.read_text()))
        code = provenance.code_of(source)
        # A body that was only a docstring is now empty, which does not parse.
        filled = re.sub(r"(?m)^( *)((?:class|def) .*:)$(?!\n\1 )", r"\1\2 ''", code).replace("\0", "\n")
        assert ast.dump(WithoutDocstrings().visit(ast.parse(filled))) == ast.dump(tree), path
        words = (ast.get_docstring(ast.parse(source), clean=False) or "\1").replace("\n", "\0")
        assert f'"""{words}"""' not in code, path


@pytest.mark.parametrize(
    ("source", "matters"),
    [
        ('"""X"""\na = 1\n', False),
        ('def f():\n    """One.\n\n    X\n    """\n    return 1\n', False),
        ('a: int\n"""X"""\n', False),
        ("a = [  # it's ( X\n    1,\n]\n\n# X\n", False),
        ('a = "# X"\n', True),
        ('a = "\\" # X"\n', True),
        ('a = """X"""\n', True),
        ('a = (\n    """X"""\n)\n', True),
        ('a = \\\n    """X"""\n', True),
        ('"""X""".join(a)\n', True),
        ("a = '''\n# X\n'''\n", True),
    ],
)
def test_which_edits_change_a_digest(source, matters):
    assert (provenance.code_of(source) != provenance.code_of(source.replace("X", "Y"))) == matters


def test_every_import_that_python_parses_is_found():
    def file_of(module):
        stem = PACKAGE.parent / module.replace(".", "/")
        return next((str(path) for path in (stem.with_suffix(".py"), stem / "__init__.py") if path.is_file()), None)

    for path in PACKAGE.rglob("*.py"):
        wanted = set()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                wanted |= {file_of(alias.name) for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                wanted |= {file_of(f"{node.module}.{alias.name}") or file_of(node.module) for alias in node.names}
        assert set(provenance._imports(str(path))) - {None} >= wanted - {None}, path


def test_every_way_to_write_an_import_is_followed(tmp_path):
    script = (
        "import os, a as x, b\nif x: import c; import d  # e\nfrom p import (\n  f,  # )\n  g as y,\n)\n"
        "from p import h, \\\n  i\nfrom p.q.j import *\n"
    )
    tables(tmp_path, **{"main.py": script}, **{f"{name}.py": name for name in "abcde"})
    tables(tmp_path / "p", **{f"{name}.py": name for name in "fghikl"})
    tables(tmp_path / "p/q", **{"j.py": "from .. import k\nfrom .m import n\n", "m.py": ""})
    found = provenance.source_digests([tmp_path / "main.py"])
    assert sorted(Path(name).stem for name in found) == [*"abcdfghijkm", "main"]


@pytest.mark.parametrize(
    ("edited", "spared"),
    [
        ("recipe/report/plots.py", "[!pr]*"),  # all but plot_det and report, which only draw
        ("scoring/metrics.py", "make_*"),
        ("scoring/metrics.py", "train_*"),
        ("scoring/backends.py", "make_*"),
        ("scoring/backends.py", "train_network*"),
        ("frontend/mfcc.py", "make_[rc]*"),
    ],
)
def test_edits_that_must_not_remake_earlier_products(edited, spared):
    steps = list(PACKAGE.glob(f"recipe/steps/{spared}.py"))
    assert steps
    assert f"arasid/{edited}" in provenance.source_digests(PACKAGE.glob("recipe/steps/*.py"))
    assert f"arasid/{edited}" not in provenance.source_digests(steps)

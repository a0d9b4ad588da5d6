"""A work folder's memory of its options, and what RESULTS says of them."""

import shutil

import pytest
from helpers import ROOT, program, run, tables

from arasid.recipe.report.settings import commit_of, conf_settings, default_settings, differences

RECIPE = f"""#!/usr/bin/env bash
set -euo pipefail
stage=0 stop_stage=1 work="" conf="" nj="" cmd=""
dataset=usual # a comment=1
corpus=""
download=false
install=false
my_words="1 2"
. "{ROOT}/utils/recipe.sh"
if stage 0 first; then
  [ "$my_words" != slip ] || die "a slip"
  [ "$my_words" != interrupted ] || kill $$
fi
if stage 1 second; then [ "$my_words" != late ] || die "too late"; fi
for name in conf dataset corpus download install my_words nj; do echo "$name=${{!name}}"; done
"""


@pytest.fixture
def recipe(tmp_path):
    """Runs in a work folder, and gives the options that it ran with and what it said."""
    tables(tmp_path / "mine", **{"run.sh": RECIPE})
    (tmp_path / "variant").mkdir()

    def call(*options, status=0, cwd=tmp_path, work="a work"):
        done = run("bash", tmp_path / "mine/run.sh", "--work", tmp_path / work, *options, status=status, cwd=cwd)
        return dict(line.split("=", 1) for line in done.stdout.splitlines()) | {"said": done.stderr}

    return call


def test_options_that_change_results_are_remembered_as_text_and_from_anywhere(recipe, tmp_path):
    words = " $(touch x) 'a' \\n * =ü "
    recipe("--conf", "variant", "--my-words", words, "--nj", 3, "--install", "true", "--stop-stage", 0, "--force")
    again = recipe(cwd=ROOT)
    assert (again["conf"], again["my_words"]) == (str(tmp_path / "variant"), words)
    assert (again["nj"], again["install"]) == ("", "false")
    assert "Stage 1" in again["said"] and f"Remembered: --conf={tmp_path}/variant\n" in again["said"]
    assert recipe(work="another")["my_words"] == "1 2"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--conf", ""], "3"),
        (["--forget", "conf"], "3"),
        (["--forget=--conf,my-words"], "1 2"),
        (["--forget", "all"], "1 2"),
    ],
)
def test_an_option_returns_to_its_default_for_good(recipe, options, words):
    recipe("--conf", "variant", "--my-words", 3)
    assert "No longer: --conf=" in recipe("--stage", 1, *options)["said"]
    again = recipe()
    assert (again["conf"], again["my_words"]) == (str(ROOT / "conf"), words)


def test_another_corpus_starts_without_the_options_of_the_last(recipe):
    first = "--corpus", "/a", "--download", "true", "--dataset", "kaldi", "--my-words", 3
    for options, wanted in (
        (["--corpus", "/a"], ["/a", "true", "kaldi", "3"]),
        (["--corpus", "/b"], ["/b", "false", "usual", "3"]),
        (["--corpus", "/b", "--dataset", "kaldi"], ["/b", "false", "kaldi", "3"]),
        (["--corpus", "/moved", "--stage", 1], ["/moved", "true", "kaldi", "3"]),
    ):
        recipe(*first)
        found = recipe(*options)
        assert [found[name] for name in ("corpus", "download", "dataset", "my_words")] == wanted


@pytest.mark.parametrize(
    ("options", "status", "kept"),
    [
        (["--my-words", "slip"], 2, "3"),
        (["--my-words", "4", "--conf", "missing"], 2, "3"),
        (["--my-words", "a\nb"], 2, "3"),
        (["--my-words", "4", "--forget", "unknown"], 2, "3"),
        (["--my-words", "interrupted"], -15, "interrupted"),
        (["--my-words", "late"], 2, "late"),
    ],
)
def test_a_refused_command_is_not_remembered_and_one_that_got_under_way_is(recipe, tmp_path, options, status, kept):
    recipe("--my-words", 3)
    recipe(*options, status=status)
    assert (tmp_path / "a work/exp/options.mine").read_text() == f"--my-words={kept}\n"


def test_the_memory_can_be_edited_and_a_config_file_overrides_it(recipe, tmp_path):
    tables(tmp_path / "a work/exp", **{"options.mine": "\ufeff--dataset=x\r\n\r\n# why\r\n--my-words=5\r\n"})
    tables(tmp_path, config="dataset=usual\n")
    found = recipe("--config", "config")
    assert (found["dataset"], found["my_words"]) == ("usual", "5")
    tables(tmp_path / "a work/exp", **{"options.mine": "--gone=1\n"})
    assert "'--gone=1' is no option to remember" in recipe(status=2)["said"]
    recipe("--forget", "all")


def test_the_commit_is_named_and_a_conf_file_edited_in_place_differs_from_the_default(tmp_path):
    conf = tables(tmp_path / "clone/conf", **{"ubm.conf": "--num-gauss=8\n--num-iters=2", "slurm.conf": "command x"})
    root = tables(conf.parent, RESULTS="old")
    git = program("git"), "-C", root, "-c", "user.name=a", "-c", "user.email=a@example.org"
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "first"]):
        run(*git, *words)
    commit = run(*git, "rev-parse", "HEAD").stdout[:10]
    tables(root, RESULTS="new")
    assert commit_of(root) == commit
    tables(conf, **{"ubm.conf": "--Num_Gauss=4 # fewer\n--relevance=1"})
    assert commit_of(root) == f"{commit} with local changes"
    assert differences(default_settings(root, conf), conf_settings(conf)) == {
        "ubm.conf --num-gauss": ("8", "4"),
        "ubm.conf --num-iters": ("2", "(unset)"),
        "ubm.conf --relevance": ("(unset)", "1"),
    }
    unpacked = shutil.copytree(conf, root / "unpacked/conf").parent
    assert commit_of(unpacked) == "unknown"
    assert default_settings(unpacked, unpacked / "conf") == conf_settings(conf)

"""Every format of a home opens whole, and format 3 holds what corrections need."""

import json
import os
import shutil
from dataclasses import replace

import pytest
from helpers import ROOT, snapshot, voice, wav

from arasid import Home

STORED = ROOT / "tests/stored"
OLD = {"commits/490e449": 1, "commits/b80eb6b": 2}
TINY_MODEL = STORED / "0.1.0/models/ivector"


def opened(name, tmp_path):
    return Home(shutil.copytree(STORED / name, tmp_path / "home"))


def listing(home):
    return json.loads((home.path / "home.json").read_text())


def audio(home):
    return {path.name: path.read_bytes() for path in home.path.glob("audio/*.wav")}


def outline(home):
    return {own.name: (own.kind, [(take.role, take.origin) for take in own.takes]) for own in home.people()}


def commit_unchanged(home):
    with home.store.changing() as manifest:
        home.store.commit(manifest)


def rebuilt(home):
    (home.path / "home.json").unlink()
    assert not home.check(repair=True).problems
    return home.people()


@pytest.mark.parametrize("name", OLD)
def test_an_old_home_is_read_unchanged_and_its_first_change_migrates_it(name, tmp_path):
    home = opened(name, tmp_path)
    before, old, people = snapshot(home.path), listing(home), home.people()
    assert outline(home) == {
        "Zoë": ("member", [("member", None)]),
        "ann": ("member", [("member", None), ("calibration", None)]),
        "visitor": ("calibration", [("calibration", None)]),
    }
    assert (old["format"], home.check().problems, snapshot(home.path)) == (OLD[name], (), before)
    sounds, (answer,) = audio(home), home.identify(voice(1, 3, 1), whole=True)
    commit_unchanged(home)
    assert (listing(home)["format"], home.people(), audio(home)) == (3, people, sounds)
    takes = {take["id"]: take for own in listing(home)["people"] for take in own["takes"] + own["calibration"]}
    for person in old["members"] + old["calibration"]:
        assert all(take.items() <= takes[take["id"]].items() for take in person["takes"])
    assert rebuilt(home) == people and Home(home.path).identify(voice(1, 3, 1), whole=True) == [answer]


@pytest.mark.parametrize("name", OLD)
def test_a_kill_at_any_step_of_a_migration_loses_nothing(name, tmp_path, monkeypatch):
    """A copy of the folder before each step stands for a kill there."""
    home, states = opened(name, tmp_path), []
    people, sounds = home.people(), audio(home)

    def copying(step):
        def call(*arguments, **options):
            if (state := (sorted(home.path.rglob("*")), listing(home))) not in states[-1:]:
                states.append(state)
                with monkeypatch.context() as inner:
                    inner.setattr(os, "mkdir", mkdir)
                    shutil.copytree(home.path, tmp_path / "kills" / f"{len(states):03}")
            return step(*arguments, **options)

        return call

    mkdir = os.mkdir
    with monkeypatch.context() as patch:
        for step in ("mkdir", "fsync", "rename", "replace", "unlink", "rmdir"):
            patch.setattr(os, step, copying(getattr(os, step)))
        commit_unchanged(home)
    formats = []
    for killed in map(Home, sorted((tmp_path / "kills").iterdir())):
        assert (killed.people(), audio(killed), killed.check().problems) == (people, sounds, ())
        formats.append(listing(killed)["format"])
        commit_unchanged(killed)
        assert rebuilt(killed) == people
    assert formats == sorted(formats) and formats.count(OLD[name]) > 2 and formats.count(3) > 2


def test_a_list_of_format_2_is_rebuilt_from_its_records(tmp_path):
    home = opened("commits/b80eb6b", tmp_path)
    people = home.people()
    assert rebuilt(home) == people


def test_format_3_opens_whole_and_a_known_guest_is_no_member(tmp_path):
    home = opened("format3", tmp_path)
    assert outline(home) == {
        "ann": ("member", [("member", "close"), ("member", "confirmed"), ("calibration", "room")]),
        "Walt": ("guest", [("guest", "conversation")]),
        "visitor": ("calibration", [("calibration", "conversation")]),
    }
    before = snapshot(home.path)
    assert rebuilt(home) and before.items() <= snapshot(home.path).items()
    assert list(home.identify(voice(1, 2, 1), whole=True)[0].scores) == list(home.list()) == ["ann"]
    home.remove("Walt")
    assert len(audio(home)) == 4 and not any(b"Walt" in content for content in snapshot(home.path).values())


@pytest.mark.parametrize("name", [*OLD, "format3"])
@pytest.mark.parametrize("merge", [False, True])
def test_a_new_name_or_a_merge_rewrites_no_audio_and_outlasts_an_older_list(name, merge, tmp_path):
    home = opened(name, tmp_path)
    commit_unchanged(home)
    older, files = (home.path / "home.json").read_bytes(), {p: p.stat().st_ino for p in home.path.glob("audio/*.wav")}
    with home.store.changing() as manifest:
        ann, visitor = manifest.named("ann"), manifest.named("visitor")
        moved = {ann.id, visitor.id} if merge else {ann.id}
        entries = (
            replace(e, person=ann.id, name="Anne") if e.person in moved else e for e in manifest.entries.values()
        )
        home.store.commit(manifest.listing(entries))
    anne = home.store.read().named("Anne")
    assert (anne.id, anne.takes, anne.calibration) == (ann.id, ann.takes, ann.calibration + visitor.calibration * merge)
    assert files == {path: path.stat().st_ino for path in home.path.glob("audio/*.wav")}
    assert not home.check().problems and not any(b'"ann"' in content for content in snapshot(home.path).values())
    people = home.people()
    (home.path / "home.json").write_bytes(older)
    assert not home.check(repair=True).problems and home.people() == people


def test_a_take_says_where_it_came_from_and_a_person_keeps_their_id(tmp_path):
    home, talk = Home(), wav(tmp_path / "talk.wav", voice(1, 6, 1))
    home.enroll("ann", voice(1, 4), model=TINY_MODEL)
    (first,) = home.people()
    (tmp_path / "talk.txt").write_text("0\t6\tann\n")
    home.enroll("ann", talk, labels=tmp_path / "talk.txt", force=True)
    home.enroll("ann", voice(1, 8, 2), voice=1, force=True)
    assert [take.origin for take in home.people()[0].takes] == ["close", "conversation", "conversation"]
    home.enroll("ann", voice(1, 4, 3), replace=True)
    assert home.people()[0].id == first.id

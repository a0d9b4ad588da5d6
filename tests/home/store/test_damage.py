"""A damaged or interrupted home loses no recording, says whose is at fault, and can be repaired."""

import io
import json
import os
import resource
import shutil
import sys
import tempfile
from contextlib import contextmanager, redirect_stderr, suppress
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import ROOT, json_lines, need, run, snapshot, voice, wav
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from arasid import ArasidError, Home
from arasid.cli.main import main
from arasid.home.store.derived import read_derived

RELEASED = ROOT / "tests/stored/0.1.0"
NOBODY = 65534


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """Recordings, and a calibrated home of ann (two takes) and bo with its `home.json` from before bo came."""
    folder = tmp_path_factory.mktemp("inputs")
    for name, number, take in (("ann", 1, 0), ("ann2", 1, 1), ("bo", 2, 0), ("bo2", 2, 1), ("cy", 5, 0)):
        wav(folder / f"{name}.wav", voice(number, 4, take))
    for name, number in (("ann", 1), ("visitor", 4)):
        wav(folder / f"room/{name}/table.wav", voice(number, 3, 5))
    home = Home(folder / "home")
    home.enroll("ann", folder / "ann.wav", folder / "ann2.wav", model=RELEASED / "models/builtin")
    shutil.copy(home.path / "home.json", folder / "older.json")
    home.enroll("bo", folder / "bo.wav")
    home.calibrate(folder / "room")
    home.household()
    return folder


@pytest.fixture
def home(inputs, tmp_path):
    return Home(shutil.copytree(inputs / "home", tmp_path / "home"))


def arasid(home, *words):
    return main([*map(str, words), "--home", str(home.path)])


def audio_of(home, name, number=0):
    return home.path / "audio" / f"{home.store.read().named(name).takes[number].id}.wav"


def audio(home):
    return {path.name: path.read_bytes() for path in home.path.glob("audio/*.wav") if path.is_file()}


def scores(home):
    return Home(home.path).identify(voice(1, 2, 7), whole=True)[0].scores


def flip(path, place, bit=0):
    content = bytearray(path.read_bytes())
    content[place % len(content)] ^= 1 << bit
    path.write_bytes(content)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_the_stored_names_are_these(home):
    manifest, take = json.loads((home.path / "home.json").read_text()), audio_of(home, "bo")
    record, choice = (json.loads(p.read_text()) for p in (take.with_suffix(".json"), home.path / "model-choice.json"))
    model = ["format", "preset", "model", "model_source", "segmentation"]
    assert (list(manifest), list(choice)) == ([*model, "people"], [*model, "seal"])
    bo = manifest["people"][1]
    assert list(bo) == ["id", "name", "kind", "takes", "calibration"]
    (listed,) = bo["takes"]
    assert list(listed) == ["id", "speech_seconds", "sha256", "added", "source", "origin"]
    entry = {"person": bo["id"], "name": "bo", "role": "member", "take": listed}
    assert record == {"format": 3, "number": 3, "entry": entry, "seal": record["seal"]}
    assert listed["sha256"] == run("sha256sum", take).stdout.split()[0]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"people"', '"person"', "unknown field `person`"),
        ('"takes"', '"take"', r"unknown field `take` - at `\$.people\[0\]`"),
        ('"kind": "member",', "", "missing required field `kind`"),
        ('"kind": "calibration"', '"kind": "member"', "do not fit their kind"),
        ('"model_source"', '"extra": 1, "model_source"', "unknown field `extra`"),
        ('"name": "bo"', '"name": "ann"', "a name or a take is repeated"),
    ],
)
def test_a_mistyped_list_is_refused_and_rebuilt(home, inputs, old, new, cause):
    before = snapshot(home.path)
    edit(home.path / "home.json", old, new)
    with pytest.raises(ArasidError, match=f"{cause}.*check --repair"):
        home.enroll("cy", inputs / "cy.wav")
    assert (arasid(home, "check"), arasid(home, "check", "--repair")) == (2, 0)
    assert snapshot(home.path) == before


def test_a_deleted_list_is_rebuilt_with_the_model_last_chosen(home):
    home.convert(model=RELEASED / "models/ivector")
    before = snapshot(home.path)
    (home.path / "home.json").unlink()
    with pytest.raises(ArasidError, match=r"home\.json is missing.*check --repair"):
        home.list()
    assert not home.check(repair=True).problems
    assert snapshot(home.path) == before


def test_an_older_list_costs_nobody_their_recordings(home, inputs, caplog):
    before = audio(home)
    shutil.copy(inputs / "older.json", home.path / "home.json")
    home.enroll("cy", inputs / "cy.wav")
    assert "bo's recording" in caplog.text and "check --repair" in caplog.text
    assert before.items() <= audio(home).items()
    assert len(home.check().problems) == 3 and not home.check(repair=True).problems
    assert [person.name for person in home.people()] == ["ann", "bo", "cy", "visitor"]


def test_remove_erases_what_an_older_list_omits_and_an_older_list_revives_nobody(home, inputs):
    newer, take = (home.path / "home.json").read_bytes(), audio_of(home, "bo")
    shutil.copy(inputs / "older.json", home.path / "home.json")
    home.remove("bo")
    assert not list(home.path.rglob(f"{take.stem}*"))
    (home.path / "home.json").write_bytes(newer)
    assert not home.check(repair=True).problems
    assert not any(b'"bo"' in content for content in snapshot(home.path).values())


def test_names_swapped_in_the_list_do_not_erase_the_wrong_person(home):
    before = audio(home)
    for old, new in (('"ann"', '"x"'), ('"bo"', '"ann"'), ('"x"', '"bo"')):
        edit(home.path / "home.json", old, new)
    with pytest.raises(ArasidError, match="differ on"):
        home.remove("bo")
    assert audio(home) == before


def test_remove_erases_what_others_have_cached_about_the_person(home, released):
    ann, bo = audio_of(home, "ann").stem, audio_of(home, "bo").stem
    visitor = home.store.read().named("visitor").calibration[0].id
    assert any(ann in read_derived(path)[1] for path in home.path.glob("cache/*/*") if path.parent.name != ann)
    home.remove("ann")
    assert set().union(*(read_derived(path)[1] for path in home.path.glob("cache/*/*"))) == {bo, visitor}
    (scores_against_ann,) = released.path.glob(f"cache/{audio_of(released, 'bo').stem}/likeness-*")
    released.remove("ann")
    assert not scores_against_ann.exists()


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        (Path.unlink, "is missing"),
        (lambda path: os.truncate(path, 100_000), "is cut short"),
        (lambda path: flip(path, 5000), "is damaged"),
    ],
)
def test_a_faulty_take_is_named_and_the_rest_go_on(home, inputs, caplog, damage, fault):
    before, take = scores(home), audio_of(home, "bo")
    whole = take.read_bytes()
    damage(take)
    shutil.rmtree(home.path / "cache")
    assert scores(home) == {"ann": before["ann"]}
    assert f"bo's recording {take.stem[:8]} {fault}, and is not used; restore" in caplog.text
    home.enroll("cy", inputs / "cy.wav")
    assert list(home.list()) == ["ann", "bo", "cy"] and len(home.check().problems) == 1
    report = home.check(repair=True)
    assert (list(home.list()), report.problems, len(report.notes)) == (["ann", "cy"], (), 1)
    take.write_bytes(whole)
    assert not Home(home.path).check(repair=True).problems
    assert scores(home)["bo"] == before["bo"]


def test_any_flipped_bit_in_the_cache_is_rebuilt(home):
    before = scores(home)
    for place in (7, 9, 31, 70, 200, -45, -90):
        for path in home.path.glob("cache/*/*"):
            flip(path, place)
        assert scores(home) == before


def test_list_shows_takes_and_guests_and_a_take_can_be_removed(home, capsys):
    first, second = audio_of(home, "ann", 0).stem, audio_of(home, "ann", 1).stem
    arasid(home, "list")
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[0] for line in lines] == ["ann", "take", "take", "take", "bo", "take", "visitor", "take"]
    assert second[:8] in lines[2] and "ann2.wav" in lines[2] and "calibration" in lines[3] and "guest" in lines[6]
    for options, names in (([], ["ann", "bo"]), (["--guests"], ["ann", "bo", "visitor"])):
        arasid(home, "list", "--json", *options)
        rows = json_lines(capsys.readouterr().out)
        assert [row["name"] for row in rows] == names
        assert rows[0]["speech_seconds"] == pytest.approx(home.list()["ann"])
    before = audio(home)
    for wrong in ("", "zzzz", audio_of(home, "bo").stem):
        assert arasid(home, "remove", "ann", "--take", wrong) == 2
    assert arasid(home, "remove", "ann", "--take", first[:8]) == 0
    assert set(before) - set(audio(home)) == {f"{first}.wav"} and audio_of(home, "ann").stem == second
    assert not home.check().problems


def test_stray_files_stop_nothing_and_are_kept(home, inputs):
    for name in (".partial-old/notes", "audio/.partial-mine", "cache/.partial-old/x", "audio/mine.wav"):
        (home.path / name).parent.mkdir(exist_ok=True)
        (home.path / name).write_text("mine")
    assert [arasid(home, "enroll", "cy", inputs / "cy.wav"), arasid(home, "remove", "bo")] == [0, 0]
    assert list(snapshot(home.path).values()).count(b"mine") == 4


def test_the_segmentation_network_is_kept_checked_and_dropped(home):
    def keep(content):
        with home.store.changing() as manifest:
            home.store.commit(replace(manifest, segmentation=content and home.store.add_network(content)))

    keep(b"first")
    keep(b"second")
    (home.path / "home.json").unlink()
    assert not home.check(repair=True).problems and home.store.network(home.store.read()) == b"second"
    (path,) = home.path.glob("networks/*")
    flip(path, 0)
    assert home.store.network(home.store.read()) is None and "segmentation" in home.check().problems[0]
    keep(b"second")
    assert not home.check().problems
    keep("")
    assert not path.exists()


@pytest.fixture
def released(tmp_path):
    return Home(shutil.copytree(RELEASED / "homes/builtin", tmp_path / "released"))


def test_format_1_is_read_unchanged_and_gains_its_records_at_the_first_change(released):
    before, people = snapshot(released.path), released.people()
    assert [person.name for person in people] == ["ann", "bo", "visitor"]
    assert not released.check().problems and snapshot(released.path) == before
    released.remove("visitor")
    (released.path / "home.json").unlink()
    assert released.check(repair=True).whole == 3 and released.people() == people[:2]


def test_a_cut_take_of_format_1_is_found_and_still_erased_with_its_person(released):
    os.truncate(take := audio_of(released, "bo"), 100_000)
    assert "is cut short" in released.check().problems[0]
    assert not released.check(repair=True).problems and take.exists()
    released.remove("bo")
    assert not take.exists()


def test_a_mistyped_list_of_format_1_is_never_overwritten(released):
    edit(released.path / "home.json", '"members"', '"member"')
    before = snapshot(released.path)
    assert [arasid(released, "remove", "visitor"), arasid(released, "check", "--repair")] == [2, 2]
    assert before.items() <= snapshot(released.path).items()


@contextmanager
def as_nobody():
    os.seteuid(NOBODY)
    try:
        yield
    finally:
        os.seteuid(0)


@pytest.fixture
def public():
    need(os.geteuid() == 0, "must run as root, to act as two users")
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield Path(name)


def test_what_root_writes_belongs_to_the_homes_owner(public, inputs):
    (home := Home(public / "home")).path.mkdir()
    os.chown(home.path, NOBODY, NOBODY)
    home.enroll("ann", inputs / "ann.wav", model=RELEASED / "models/builtin")
    assert {(path.stat().st_uid, path.stat().st_gid) for path in home.path.rglob("*")} == {(NOBODY, NOBODY)}
    os.chown(home.path / "home.json", 0, 0)
    with as_nobody(), pytest.raises(ArasidError, match="as root, run `arasid check --repair`"):
        home.list()
    assert "owned by root" in home.check().problems[0] and not home.check(repair=True).problems
    with as_nobody():
        Home(home.path).remove("ann")
    assert not audio(home)


@pytest.mark.parametrize("name", ["0.1.0/homes/neural", "commits/490e449", "commits/b80eb6b"])
def test_a_read_only_home_of_an_older_format_answers(public, name):
    writable = Home(shutil.copytree(RELEASED.parent / name, public / "writable"))
    expected, home = scores(writable), Home(shutil.copytree(RELEASED.parent / name, public / "home"))
    for path in (home.path, *home.path.rglob("*")):
        path.chmod(0o755)
    before = snapshot(home.path)
    with as_nobody():
        assert scores(home) == expected and not home.check().problems
    assert snapshot(home.path) == before


@pytest.mark.parametrize("command", ["remove", "replace", "convert"])
def test_a_kill_between_any_two_steps_leaves_the_old_home_or_the_new(home, inputs, tmp_path, monkeypatch, command):
    """A copy of the folder before each step stands for a kill there. Its list is then lost too."""

    def state(own):
        return own.store.read().choice, own.people(), audio(own), sorted(p.name for p in own.path.glob("models/*"))

    def copying(step):
        def call(*arguments, **options):
            if (seen := sorted(home.path.rglob("*"))) != listings[-1]:
                listings.append(seen)
                shutil.copytree(home.path, tmp_path / "kills" / f"{len(listings):03}")
            return step(*arguments, **options)

        return call

    old, listings = state(home), [[]]
    with monkeypatch.context() as patch:
        for name in ("fsync", "rename", "replace", "unlink", "rmdir"):
            patch.setattr(os, name, copying(getattr(os, name)))
        if command == "convert":
            home.convert(model=RELEASED / "models/ivector")
        else:
            home.remove("ann") if command == "remove" else home.enroll("bo", inputs / "bo2.wav", replace=True)
    new, outcomes = state(home), []
    for folder in sorted((tmp_path / "kills").iterdir()):
        repaired = Home(shutil.copytree(folder, tmp_path / folder.name))
        Home(folder).list()
        outcomes.append([old, new].index(state(Home(folder))))
        (repaired.path / "home.json").unlink()
        assert not repaired.check(repair=True).problems and state(repaired) == state(Home(folder))
    assert outcomes == sorted(outcomes) and outcomes.count(0) > 1 and outcomes.count(1) > 5


def misspell(path, place):
    words = path.read_bytes().split(b'"')
    words[(2 * place + 1) % len(words)] += b"s"
    path.write_bytes(b'"'.join(words))


DAMAGE = {
    "delete": lambda path, place: path.unlink(),
    "empty": lambda path, place: os.truncate(path, 0),
    "cut": lambda path, place: os.truncate(path, place % (path.stat().st_size + 1)),
    "flip": lambda path, place: flip(path, place // 8, place % 8),
    "misspell": misspell,
    "another's": lambda path, place: path.write_bytes(min(path.parent.glob(f"*{path.suffix}")).read_bytes()),
    "older": lambda path, place: shutil.copy(place, path),
}
# With the people and roles whose takes each command is asked to erase.
COMMANDS = {
    "enroll cy {}/cy.wav": (),
    "enroll bo {}/bo2.wav": (),
    "enroll bo {}/bo2.wav --replace": ("bo member",),
    "remove ann": ("ann member", "ann calibration"),
    "remove visitor": ("visitor calibration",),
    "calibrate {}/room": ("ann calibration", "visitor calibration"),
    f"convert --model {RELEASED}/models/ivector": (),
    "verify ann {}/ann.wav": (),
    "list": (),
    "check --repair": (),
}


@settings(phases=[Phase.generate])
@given(
    st.sampled_from(["home.json", "home.json", "model-*", "audio/*.wav", "audio/*.json", "cache/*/*", "models/*/*"]),
    st.sampled_from(list(DAMAGE)),
    st.sampled_from(list(COMMANDS)),
    st.randoms(use_true_random=False),
)
def test_no_damage_to_one_file_and_no_command_loses_a_recording(inputs, pattern, damage, command, rng):
    with tempfile.TemporaryDirectory() as folder, redirect_stderr(io.StringIO()) as errors:
        home = Home(shutil.copytree(inputs / "home", f"{folder}/home"))
        path = rng.choice(sorted(home.path.glob(pattern), key=os.path.getmtime))  # since the names are random
        entries, whole = home.store.read().entries, audio(home)
        DAMAGE[damage](path, inputs / "older.json" if damage == "older" else rng.randrange(10**7))
        before = audio(home)
        status = arasid(home, *(word.format(inputs) for word in command.split()))
        assert "unexpected" not in errors.getvalue() and (status in (0, 2) or command.startswith("verify"))
        erased = COMMANDS[command] if status == 0 else ()
        asked = {f"{key}.wav" for key, entry in entries.items() if f"{entry.name} {entry.role}" in erased}
        assert {name: content for name, content in before.items() if name not in asked}.items() <= audio(home).items()
        assert not asked & set(audio(home))
        with suppress(ArasidError):  # a flipped format number claims a newer release
            Home(home.path).check(repair=True)
        if json.loads((home.path / "home.json").read_bytes())["format"] == 3:
            kept = {name[:-4] for name in whole if before.get(name) == whole[name] and name not in asked}
            assert {key: entries[key] for key in kept}.items() <= home.store.read().entries.items()


@pytest.mark.parametrize("error", [MemoryError(), KeyError("x"), RuntimeError("two\nlines")])
def test_no_failure_reads_as_no_match(home, inputs, monkeypatch, capsys, error):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(Home, "verify", fail)
    assert arasid(home, "verify", "ann", inputs / "ann.wav") == 2
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_a_library_that_ends_the_process_does_not_read_as_no_match(home, inputs):
    need(sys.platform == "linux", "needs glibc")
    script = "import ctypes, sys, arasid.cli.main as m, arasid.home.home as h;"
    script += "h.Home.verify = lambda *_, **__: ctypes.CDLL(None).exit(1); sys.exit(m.main())"
    run(sys.executable, "-c", script, "verify", "ann", inputs / "ann.wav", "--home", home.path, status=2)


def test_output_that_cannot_be_written_is_an_error(home, tmp_path):
    def tiny_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))

    run("sh", "-c", 'arasid list --home "$0" > "$1"', home.path, tmp_path / "out", status=2, preexec_fn=tiny_files)

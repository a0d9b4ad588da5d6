"""Conf values, ranges in scp files, unpacking a download, and keeping evaluation audio out of the background."""

import io
import shutil
import tarfile
from typing import Literal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arasid import ArasidError
from arasid.recipe import corpus
from arasid.recipe.data import download
from arasid.recipe.data.archives import read_entry, write_archive
from arasid.recipe.data.conf import parse_value
from arasid.recipe.data.datadir import Utterance


@pytest.mark.parametrize("form", ["{path}:2", "tail -c +3 {path} |", "tail -c +3 {path} | cat | "])
def test_ranges_apply_to_vectors_and_to_commands(tmp_path, form):
    vector, matrix = np.arange(10.0), np.arange(30.0).reshape(10, 3)

    def read(array, ending):
        write_archive(tmp_path / "a.ark", [("a", array)])
        return read_entry("a", form.format(path=tmp_path / "a.ark") + ending, array.ndim).tolist()

    assert read(vector, "") == vector.tolist()
    assert read(vector, "[2:4]") == [2, 3, 4]
    assert read(vector, "[8:11]") == [8, 9]
    assert read(matrix, "[1:2,0:1]") == [[3, 4], [6, 7]]
    for ending, message in (("[2:13]", "outside 0:9"), ("[10:11]", "outside 0:9"), ("[1:2,0:0]", "one range")):
        with pytest.raises(ArasidError, match=message):
            read(vector, ending)


@pytest.fixture
def fetch(tmp_path, monkeypatch):
    """Downloads an archive of one member, with a tarfile that has no filters, as Debian 12's has none."""
    monkeypatch.delattr(tarfile.TarFile, "extractall")
    monkeypatch.setattr(download, "_fetch", lambda _, partial: shutil.copy(tmp_path / "served", partial))

    def fetch(name, kind=tarfile.REGTYPE):
        member = tarfile.TarInfo(name)
        member.type, member.linkname, member.size = kind, str(tmp_path), 5 * (kind == tarfile.REGTYPE)
        with tarfile.open(tmp_path / "served", "w:gz") as archive:
            archive.addfile(member, io.BytesIO(b"sound"))
        download.download("http://127.0.0.1/a.tar.gz", tmp_path / "corpus")

    return fetch


def test_a_download_is_unpacked_inside_its_folder_or_not_at_all(fetch, tmp_path):
    for member in (["../../a.flac"], [f"{tmp_path}/a.flac"], ["a", tarfile.SYMTYPE], ["a", tarfile.FIFOTYPE]):
        with pytest.raises(ArasidError, match="is a link, or lies outside"):
            fetch(*member)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["corpus", "served"]
    fetch("./part/1/a.flac")
    assert (tmp_path / "corpus/part/1/a.flac").read_bytes() == b"sound"


SEGMENTS = st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 1), st.integers(0, 12), st.integers(0, 4)))


@given(SEGMENTS, SEGMENTS)
def test_no_moment_is_in_both_the_background_and_the_evaluation(background, evaluation):
    def utterances(speaker, folder, segments):
        """A length of 0 stands for the rest of the recording."""
        return [
            Utterance("u", speaker, folder + file, start=start, end=start + length if length else -1, channel=channel)
            for file, channel, start, length in segments
        ]

    def seconds(segments):
        return {(*place, at) for *place, start, length in segments for at in range(start, start + (length or 20))}

    sets = utterances("ann", "/x/", background), utterances("bo", "/x/y/../", evaluation)
    if seconds(background) & seconds(evaluation):
        with pytest.raises(ArasidError, match="ann is in both"):
            corpus._check_apart(*sets, same_corpus=False)
    else:
        corpus._check_apart(*sets, same_corpus=True)


def test_values_are_read_as_people_type_them():
    assert parse_value(".5, +1,2.,1e-3", tuple[float, ...]) == (0.5, 1, 2, 0.001)
    assert repr(parse_value("007,1e3", tuple[int, ...])) == "(7, 1000)"
    assert parse_value("T,False,1", tuple[bool, ...]) == (True, False, True)
    assert parse_value("Plate", Literal["plate", "none"]) == "plate"
    for text, kind, expected in (("1.5", int, "a whole"), ("inf", float, "a number"), ("t", Literal["a"], "one of a")):
        with pytest.raises(ValueError, match=expected):
            parse_value(text, kind)

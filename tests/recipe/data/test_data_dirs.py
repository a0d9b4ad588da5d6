import re
import struct
from contextlib import suppress

import kaldi_native_io
import numpy as np
import pytest
from helpers import program, run, snapshot, tables, voice, voices_dir, wav
from hypothesis import given
from hypothesis import strategies as st

from arasid import ArasidError
from arasid.audio.files import read_audio
from arasid.recipe.data import tools as data_tools
from arasid.recipe.data.archives import read_archive, read_entry, write_archive
from arasid.recipe.data.datadir import Utterance, data_tables, make_id, order_clash, read_data_dir, write_tables
from arasid.recipe.data.sources import Copy, load
from arasid.recipe.data.tables import read_table
from arasid.util.arrays import RATE, seeded

THREE = {
    "utt2spk": "a-1 a\na-2 a\nb-1 b\n",
    "wav_scp": "a-1 /my é/1.wav\na-2 2.wav\nb-1 3.wav\n",
    "spk2utt": "a a-1 a-2\nb b-1\n",
}


@pytest.mark.parametrize("locale", ["C", "en_US.UTF-8"])
def test_ids_that_sort_apart_are_named_in_any_locale(tmp_path, locale):
    tables(
        tmp_path, utt2spk="1_2 1\n1_4 1\n13_1 13\n", wav_scp="1_2 a\n1_4 b\n13_1 c\n", spk2utt="1 1_2 1_4\n13 13_1\n"
    )
    said = run("utils/validate_data_dir.sh", tmp_path, status=1, env={"LANG": locale, "LC_ALL": locale}).stderr
    assert "'13_1 13' sorts before '1_2 1'" in said
    assert "dash" in said


@given(st.lists(st.tuples(st.text("1a-_ !é+", min_size=1, max_size=3), st.text(min_size=1, max_size=3)), min_size=2))
def test_our_own_ids_always_sort_by_speaker(pairs):
    utt2spk = {make_id(speaker, name): make_id(speaker) for speaker, name in pairs}
    assert order_clash(utt2spk) is None
    assert all(len(name.split()) == 1 for name in utt2spk)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: "".join(line.replace(" ", "\t", 1) for line in text.splitlines(True)),
        lambda text: "\n" + text.replace("\n", " \n\n"),
        str.rstrip,
    ],
)
def test_tables_as_editors_save_them_read_the_same(tmp_path, save):
    saved = tables(tmp_path / "saved", **{name: save(text) for name, text in THREE.items()})
    assert read_data_dir(saved) == read_data_dir(tables(tmp_path / "clean", **THREE))
    data_tools.validate_data_dir(saved)


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"utt2spk": "a-1,a\n"}, "no commas or quotes"),
        ({"utt2spk": '"a-1"\t"a"\n'}, "no commas or quotes"),
        ({"utt2spk": "a-1 a\n".encode("utf-16-le").decode()}, "save it as UTF-8"),
        ({"segments": ""}, "segments is empty"),
    ],
)
def test_tables_in_other_forms_are_refused_with_the_cause(tmp_path, changed, message):
    with pytest.raises(ArasidError, match=message):
        read_data_dir(tables(tmp_path, **THREE | changed))


def test_a_whole_file_among_segments_gets_a_real_end():
    cut, whole = Utterance("a", "a", "r.wav", 1, "r", 2, 3), Utterance("b", "b", "b.wav", 4.5)
    assert data_tables([cut, whole])["segments"] == {"a": "r 2 3", "b": "b 0 4.5"}


def test_vad_scp_in_the_place_of_feats_scp_is_named(tmp_path):
    run("steps/make_mfcc.sh", data := voices_dir(tmp_path / "data", [1], 1))
    (data / "feats.scp").write_text((data / "vad.scp").read_text())
    said = run("steps/train_ubm.sh", data, tmp_path / "ubm", status=1).stderr
    assert re.search(r"s1-0 at .*vad.1.ark:\d+: wanted matrices and got vectors", said)


def test_fix_sorts_drops_and_keeps_a_backup(tmp_path):
    tables(tmp_path, utt2spk="b-1 b\na-1 a\na-1 a\na-2 a\n", wav_scp="b-1 3\na-1 1\n", text="a-1 hi\nb-1 ho\na-2 x\n")
    with pytest.raises(ArasidError, match="fix_data_dir"):
        data_tools.validate_data_dir(tmp_path)
    for _ in range(2):
        data_tools.fix_data_dir(tmp_path)
    data_tools.validate_data_dir(tmp_path)
    assert (tmp_path / "text").read_text() == "a-1 hi\nb-1 ho\n"
    assert "a-2" in (tmp_path / ".backup/utt2spk").read_text()


def test_split_then_combine_gives_the_directory_back(tmp_path, caplog):
    source = tables(tmp_path / "data", **THREE, spk2gender="a f\nb m\n")
    data_tools.split_data(source, 20)
    assert "2 pieces, not 20" in caplog.text
    run("utils/combine_data.sh", tmp_path / "all", source / "split2/2", source / "split2/1")
    for name in ("utt2spk", "wav.scp", "spk2utt", "spk2gender"):
        assert (tmp_path / "all" / name).read_text() == (source / name).read_text()
    run("utils/subset_data_dir.sh", source, 2, tmp_path / "two")
    run("utils/validate_data_dir.sh", "--no-feats", "--no-text", tmp_path / "two")
    assert len(read_table(tmp_path / "two/utt2spk")) == 2


def test_a_folder_made_by_hand_is_never_replaced(tmp_path):
    before = snapshot(tables(tmp_path, **THREE))
    with pytest.raises(ArasidError, match="not made by this recipe"):
        write_tables(tmp_path, {"utt2spk": {"x": "y"}})
    assert snapshot(tmp_path) == before


def test_pipes_and_segments(tmp_path):
    source = wav(tmp_path / "a b.wav", np.repeat(voice(1, 2), 3), 48_000)
    commands = f"r1 {program('sox')} '{source}' -r 16000 -t wav - gain 20 |\nr2 false |\n"
    first, second = read_data_dir(
        tables(tmp_path, wav_scp=commands, segments="a r1 0.5 1.5\nb r2 0 1\n", utt2spk="a a\nb b\n")
    )
    assert np.corrcoef(load(first), voice(1, 2)[8000:24000])[0, 1] > 0.7
    with pytest.raises(ArasidError, match=r"b: the command 'false \|' ended with status 1"):
        load(second)


@pytest.mark.parametrize("claimed", [0x7FFFF000, 0xFFFFFFFF])
def test_a_piped_wav_with_a_false_length_is_read_to_its_end(tmp_path, claimed):
    content = bytearray(wav(tmp_path / "a.wav", voice(1, 1)).read_bytes())
    content[4:8] = content[40:44] = struct.pack("<I", claimed)
    (tmp_path / "a.wav").write_bytes(content)
    assert len(load(*read_data_dir(tables(tmp_path, wav_scp=f"a cat {tmp_path}/a.wav |", utt2spk="a a")))) == RATE


def test_a_copys_command_gives_the_audio_that_we_make_in_process(tmp_path):
    paths = wav(tmp_path / "it's $x.wav", voice(1, 1)), wav(tmp_path / "r.wav", np.array([1, 0, 0.5]) / 2)
    copy = Copy(str(paths[0]), 0.25, -1.0, 0, str(paths[1]), "", 20.0, "seed")
    assert Copy.parse(copy.command()) == copy
    written = run("bash", "-c", copy.command()[:-1], text=False).stdout
    np.testing.assert_array_equal(read_audio(written), copy.samples(), strict=True)


def test_archives_round_trip_with_ranges_and_pipes(tmp_path):
    matrix, path = seeded(0).standard_normal((9, 4), np.float32), tmp_path / "my é.ark"
    at = write_archive(path, [("zoë", matrix), ("b", 2 * matrix)])["b"]
    assert [key for key, _ in read_archive(path, 2)] == ["zoë", "b"]
    np.testing.assert_array_equal(read_entry("b", f"{path}:{at}[2:4,1:2]", 2), 2 * matrix[2:5, 1:3])
    np.testing.assert_array_equal(read_entry("b", f"tail -c +{at + 1} '{path}' |", 2), 2 * matrix)
    with pytest.raises(ArasidError, match=":offset"):
        read_entry("b", str(path), 2)
    with pytest.raises(ArasidError, match=r"b at .*ark:\d+: wanted vectors and got matrices"):
        read_entry("b", f"{path}:{at}", 1)


@pytest.fixture(scope="module")
def compressed(tmp_path_factory):
    path, matrices = (
        tmp_path_factory.mktemp("ark") / "c.ark",
        [seeded(n).standard_normal((n, 6), np.float32) for n in (5, 200)],
    )
    with kaldi_native_io.CompressedMatrixWriter(f"ark:{path}") as writer:
        for matrix in matrices:
            writer.write(f"m{len(matrix)}", matrix, kaldi_native_io.CompressionMethod.kAutomaticMethod)
    return path, matrices


def test_compressed_archives_are_read_and_a_cut_is_reported(compressed, tmp_path):
    path, matrices = compressed
    for (_, found), matrix in zip(read_archive(path, 2), matrices, strict=True):
        np.testing.assert_allclose(found, matrix, atol=0.05)
    (tmp_path / "cut.ark").write_bytes(path.read_bytes()[:-50])
    with pytest.raises(ArasidError, match=r"m200 .*cut short"):
        list(read_archive(tmp_path / "cut.ark", 2))


@given(st.integers(0, 130), st.binary(min_size=1, max_size=4))
def test_a_damaged_archive_gives_our_error_or_data_of_a_sane_size(compressed, place, junk):
    content, path = compressed[0].read_bytes(), compressed[0].with_name("damaged.ark")
    path.write_bytes(content[:place] + junk + content[place + len(junk) :])
    with suppress(ArasidError):
        assert sum(matrix.size for _, matrix in read_archive(path, 2)) <= len(content)

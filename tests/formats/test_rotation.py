import pytest

from arasid.formats.rotation import origins, unrotated


@pytest.mark.parametrize(
    "name",
    ["k.jsonl", "k.jsonl.1", "k.jsonl.2.gz", "k.jsonl-20270131", "k.jsonl~", "k.1.jsonl", "k_2027-01-31_12.jsonl.zst"],
)
def test_reports_and_erasure_know_the_same_rotations(tmp_path, name):
    assert "k.jsonl" in origins(name)
    assert unrotated(tmp_path / name) == tmp_path / "k.jsonl"


@pytest.mark.parametrize("name", ["k-2.jsonl", "k2.jsonl", "k.jsonl.coverage", "k.json", "kk.jsonl", "k.old.jsonl"])
def test_other_files_are_no_rotations(name):
    assert "k.jsonl" not in origins(name)


@pytest.mark.parametrize("name", ["log.1", "log.1.bak", "log-20270131.gz"])
def test_a_log_needs_no_suffix(name):
    assert "log" in origins(name)


def test_a_dated_log_with_its_own_coverage_is_no_rotation(tmp_path):
    for log in ("k.jsonl", "k-20270131.jsonl"):
        (tmp_path / f"{log}.coverage").touch()
    assert unrotated(tmp_path / "k-20270131.jsonl.1").name == "k-20270131.jsonl"
    assert unrotated(tmp_path / "k-20270201.jsonl").name == "k.jsonl"

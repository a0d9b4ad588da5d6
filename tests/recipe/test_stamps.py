import pytest

from arasid import ArasidError
from arasid.recipe.engine.step import UpToDate, making


def make(product, *inputs):
    with making("copy", product, inputs, None) as step:
        (step.output / "text").write_text("made")


@pytest.mark.parametrize("content", [b"", b'{"key": "a', b"[]", b'{"key": "a", "step": "copy"}', b'{"key": "\xff"}'])
def test_a_stamp_that_cannot_be_read_is_named_and_its_product_is_remade(tmp_path, monkeypatch, content):
    first, second = tmp_path / "first", tmp_path / "second"
    make(first)
    (first / ".stamp.json").write_bytes(content)
    with pytest.raises(ArasidError, match=r"first/\.stamp\.json cannot be read; rerun the step that made it"):
        make(second, first)
    monkeypatch.setenv("ARASID_STAGE", "2")
    with pytest.raises(ArasidError, match="cannot be read; rerun from stage 0"):
        make(second, first)
    make(first)
    make(second, first)
    assert [path.read_text() for path in first.glob(".backup/*/text")] == ["made"]
    with pytest.raises(UpToDate):
        make(first)

import csv
import io
from contextlib import redirect_stdout

from hypothesis import example, given
from hypothesis import strategies as st

from arasid.formats.answers import csv_row


@example(["a\r=1+1.wav", "@ann"])
@given(st.lists(st.text("a =+-@,\"'\t\r\n"), min_size=1))
def test_any_text_stays_in_its_cell_and_is_no_formula(texts):
    with redirect_stdout(printed := io.StringIO()):
        print(csv_row([*texts, -1.5, None]))
    ((*cells, number, nothing),) = csv.reader(io.StringIO(printed.getvalue(), newline=""))
    assert (number, nothing) == ("-1.5", "")
    for cell, text in zip(cells, texts, strict=True):
        assert cell in (text, f"'{text}")
        assert not cell.lstrip("\t\r\n").startswith(tuple("=+-@"))

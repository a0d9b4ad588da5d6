"""Two of dinners.py's conversations in each of two conditions: one has a quiet talker, and one a change of seats."""

import pytest
from floors import command_for, outside

from benchmarks.accuracy import dinners

pytestmark = pytest.mark.slow

FIGURES = "right", "wrong", "guest_named", "der", "missed", "guests_mistaken", "brief_misnamed"
# In percent, with what was measured beside them. A brief turn is 2 to 3 points, and a guest 25.
LIMITS = {
    ("builtin", "actors"): (45, 1.5, 2, 26, 5, 0, 5),  # 46.9, 0.3, 0, 22.6, 3.5, 0, 1.8
    ("builtin", "children"): (42, 1.5, 2, 14, 4, 0, 4),  # 44.3, 0, 0.6, 10.9, 2.4, 0, 3.3
    ("campplus", "actors"): (85, 2, 2.5, 18.5, 4.5, 0, 9),  # 88.8, 0.9, 0.9, 15.5, 2.8, 0, 5.4
    ("campplus", "children"): (75, 1.5, 2, 7, 4, 0, 7),  # 79.2, 0.3, 0.5, 5.0, 2.4, 0, 3.3
}


@pytest.fixture(scope="module")
def built(corpus, tmp_path_factory):
    dinners.build(corpus, folder := tmp_path_factory.mktemp("dinners"), [condition for _, condition in LIMITS], [0, 1])
    return folder


@pytest.mark.parametrize(("model", "condition"), LIMITS)
def test_who_spoke_when_is_no_worse(model, condition, built, tmp_path, monkeypatch):
    figures = dinners.measure(built / condition, command_for(model, tmp_path, monkeypatch))
    assert not outside(figures, dict(zip(FIGURES, LIMITS[model, condition], strict=True)))

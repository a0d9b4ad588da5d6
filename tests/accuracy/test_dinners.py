"""Two of dinners.py's conversations in each of two conditions: one has a quiet talker, and one a change of seats."""

import pytest
from floors import command_for, outside

from benchmarks.accuracy import dinners

pytestmark = pytest.mark.slow

FIGURES = "right", "wrong", "guest_named", "der", "missed", "guests_mistaken", "brief_misnamed"
# In percent, with what was measured beside them. A brief turn is 2 to 3 points, and a guest 25.
LIMITS = {
    ("builtin", "actors"): (45, 2.5, 2, 27, 7.5, 0, 9),  # 49.2, 1.3, 0.1, 23.5, 5.8, 0, 5.4
    ("builtin", "children"): (42, 2, 2, 20, 5, 0, 4),  # 45.7, 0.7, 0.3, 17.1, 3.3, 0, 0
    ("campplus", "actors"): (84, 3.5, 3, 19, 7.5, 0, 16),  # 87.7, 2.5, 1.4, 16.2, 6.1, 0, 12.5
    ("campplus", "children"): (75, 2, 2, 7, 5, 0, 7),  # 78.3, 0.9, 0.6, 4.8, 3.2, 0, 3.3
}


@pytest.fixture(scope="module")
def built(corpus, tmp_path_factory):
    dinners.build(corpus, folder := tmp_path_factory.mktemp("dinners"), [condition for _, condition in LIMITS], [0, 1])
    return folder


@pytest.mark.parametrize(("model", "condition"), LIMITS)
def test_who_spoke_when_is_no_worse(model, condition, built, tmp_path, monkeypatch):
    figures = dinners.measure(built / condition, command_for(model, tmp_path, monkeypatch))
    assert not outside(figures, dict(zip(FIGURES, LIMITS[model, condition], strict=True)))

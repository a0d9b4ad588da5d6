"""The first two of guests.py's homes, in two conditions whose guests sound much like the members."""

import pytest
from floors import command_for, outside

from benchmarks.accuracy import guests

pytestmark = pytest.mark.slow

# In percent, for close, far and noisy, with what was measured beside them. Each leaves room for one of the members'
# windows, which is over 3 points, and two of the guests'. No member was given another's name.
LIMITS = {
    ("builtin", "readers-one-room"): {
        "right": (40, 46, 43),  # 43.8, 50.0, 46.9
        "guest_named": (3, 7, 10.5),  # 0, 3.8, 7.5
    },
    ("builtin", "children"): {
        "right": (65, 55, 41),  # 69.0, 58.6, 44.8
        "guest_named": (4.5, 8.5, 4.5),  # 1.4, 5.6, 1.4
    },
    ("campplus", "readers-one-room"): {
        "right": (87, 87, 87),  # 90.6, 90.6, 90.6
        "guest_named": (3, 3, 4),  # 0, 0, 1.2
    },
    ("campplus", "children"): {
        "right": (93, 79, 79),  # 96.6, 82.8, 82.8
        "guest_named": (6, 8.5, 10),  # 2.8, 5.6, 6.9
    },
}


@pytest.fixture(scope="module")
def built(corpus, tmp_path_factory):
    guests.build(corpus, folder := tmp_path_factory.mktemp("guests"), [condition for _, condition in LIMITS])
    return folder


@pytest.mark.parametrize(("model", "condition"), LIMITS)
def test_members_are_named_and_guests_kept_out_no_worse(model, condition, built, tmp_path, monkeypatch):
    figures = guests.measure(built / condition, command_for(model, tmp_path, monkeypatch), homes=2)
    assert not outside(figures, LIMITS[model, condition] | {"wrong": 0})

"""A voice command is pooled with the same voice's last few, and with nobody else's."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import READERS, reader

from arasid.service.wyoming import commands
from arasid.service.wyoming.commands import CommandJudge
from arasid.util.arrays import RATE


def said(name, start, seconds=2):
    return reader(READERS[name], 1, seconds, start)[:, None]


def falling_short(household, command, margin):
    """The same members, under a threshold that `command` misses by `margin`."""
    answer = CommandJudge(lambda: household, None)(command, RATE)
    return replace(household, shift=max(answer.scores.values()) - answer.threshold + margin)


def after(household, earlier, command):
    judge = CommandJudge(lambda: household, None)
    return [judge(own, RATE) for own in (*earlier, command)][-1]


ANN = [("ann", start, 5) for start in (5, 10, 15)]


def test_a_near_miss_is_tipped_by_the_same_voice_while_that_is_remembered(family, monkeypatch):
    command, earlier = said("ann", 1), [said(*own) for own in ANN]
    household = falling_short(family.household(), command, 0.2)
    assert after(household, [], command).decision == "unknown"
    assert after(household, earlier, command).speaker == "ann"
    assert after(household, [earlier[0], said("bo", 0, 5), said("bo", 5, 5)], command) == after(household, [], command)
    assert after(falling_short(family.household(), command, 1.2), earlier, command).decision == "unknown"

    changing = CommandJudge(lambda: replace(household), None)
    assert [changing(own, RATE) for own in (*earlier, command)][-1].decision == "unknown"
    monkeypatch.setattr(commands, "MEMORY_S", -1)
    assert after(household, earlier, command).decision == "unknown"


@pytest.mark.parametrize("start", [0, 4, 8])
def test_a_guest_who_speaks_after_the_members_inherits_no_name(family, start):
    command, earlier = said("guest", start), [said(name, at, 5) for name in ("ann", "bo") for at in (0, 5)]
    household = falling_short(family.household(), command, 0.2)
    assert after(household, earlier, command) == after(household, [], command)
    assert after(household, earlier, np.zeros((RATE, 1), np.float32)).decision == "no_speech"

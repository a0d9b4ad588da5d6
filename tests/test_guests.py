"""Guests stay unknown when they are recorded like the members, and `calibrate` moves the threshold with care."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from helpers import READERS, reader, run, wav
from scipy.stats import norm

from arasid import ArasidError, Home
from arasid.arrays import seeded
from arasid.rooms.response import reverberate
from arasid.rooms.shoebox import random_room
from arasid.scoring.guests import GuestThreshold, deviate
from arasid.scoring.room import MOST_LOWERING, RoomTrials, best_margins, fit_shift, left_out_rates
from arasid.training.calibration import Homes, WorldTrials, fit_thresholds, left_out_outcomes, wary_of_narrow_band
from arasid.training.channels import narrow_band


def test_guests_on_the_members_telephone_line_are_not_named(corpus):
    """0.1.0 gave the first two a member's name."""
    home = Home()
    for name in ("ann", "bo"):
        home.enroll(name, narrow_band(reader(READERS[name], 0, 40)), preset="builtin")
    strangers = ("1993", "2078", "1462", "2428", "1272", "1988")
    guests = [home.identify(narrow_band(reader(number, 0, 5)), whole=True)[0] for number in strangers]
    (member,) = home.identify(narrow_band(reader(READERS["ann"], 1, 8)), whole=True)
    assert [answer.speaker for answer in (member, *guests)] == ["ann"] + [None] * 6
    assert member.scores["ann"] > member.threshold
    assert len({answer.threshold for answer in guests}) == 6


def gaussian_world(corpus, number, closeness):
    """Members score 4 more than guests, and a world's channel adds `closeness` to everyone."""
    rng, talker = seeded(corpus, number), np.repeat(np.arange(14), 20)
    parts = rng.normal(closeness + 4.0 * (talker[:, None] == np.arange(14)))[..., None]
    return WorldTrials(corpus, str(number), parts, np.zeros((280, 14, 1)), talker, talker, np.full(280, 5))


def test_the_guest_rate_holds_for_any_size_of_home_and_a_closer_channel_than_the_average():
    worlds = [gaussian_world(corpus, n, closeness) for corpus in "abc" for n, closeness in enumerate((0, 1, 2))]
    calibration, guests = fit_thresholds(worlds, left_out_outcomes(worlds))
    tested = [gaussian_world("new", number, 1.3) for number in range(4)]
    for size in (1, 3, 12):
        homes = [Homes.draw(world, calibration(world.parts, world.qualities), size) for world in tested]
        for rate in (0.03, 0.002):
            margins = np.concatenate([best_margins(guests, h.scores, h.qualities, rate)[1][h.guest] for h in homes])
            assert (margins > 0).mean() < 1.6 * rate
        named = [best_margins(guests, h.scores, h.qualities, 0.03)[1][~h.guest] > 0 for h in homes]
        assert np.concatenate(named).mean() > 0.7


def test_narrow_band_speech_is_lifted_until_its_own_rate_holds():
    worlds = [gaussian_world(corpus, number, 0) for corpus in "abc" for number in range(2)]
    worlds = [replace(w, qualities=np.zeros((280, 14, 4))) for w in worlds]
    worlds[::2] = [replace(world, sharing="band") for world in worlds[::2]]
    calibration, usual = fit_thresholds(worlds, outcomes := left_out_outcomes(worlds))
    wary, world = (
        wary_of_narrow_band(usual, outcomes, 0.005),
        replace(worlds[0], parts=gaussian_world("new", 0, 0).parts),
    )
    homes = Homes.draw(world, calibration(world.parts, world.qualities), 4)
    narrow = homes.qualities + np.eye(4)[3]
    assert wary.lift(homes.scores, homes.qualities) == pytest.approx(usual.lift(homes.scores, homes.qualities))
    before, after = (
        (best_margins(own, homes.scores, narrow, 0.03)[1][homes.guest] > 0).mean() for own in (usual, wary)
    )
    assert after < 0.01 < before


def test_the_deviate_shares_the_rate_among_the_members():
    assert 1 - norm.cdf(deviate(0.03, 12)) ** 12 == pytest.approx(0.03)


def room_of(guests, guest_score):
    """One member who scores 2, under a threshold of 3, and guests at `guest_score`."""
    talker = np.repeat(np.arange(guests + 1), 5)
    scores = np.where(talker == 0, 2.0, guest_score)[:, None]
    return RoomTrials(scores, np.zeros((len(talker), 1, 0)), np.where(talker == 0, 0, -1), talker, talker)


def test_a_threshold_comes_down_only_as_more_strangers_are_heard_and_goes_up_at_once():
    flat = GuestThreshold((1,), ((0.0, 0.0),), ((3.0, 0.0),))
    few, some, many = (fit_shift(flat, room_of(guests, 0)) for guests in (1, 9, 10_000))
    assert few == 0 > some > many >= -MOST_LOWERING
    assert fit_shift(flat, room_of(1, 4.5)) == pytest.approx(1.5)
    assert left_out_rates(flat, room_of(1, 4.5), 0.03).guest_named == 1  # its own fit would say 0
    assert left_out_rates(flat, room_of(36, 0), 0.03).missed == 0


@pytest.fixture
def home(family, tmp_path):
    room = random_room(seeded(2), 0.4, 1.5)
    for name in ("ann", "bo", "guest"):
        wav(tmp_path / "room" / name / "1.wav", reverberate(reader(READERS[name], 1, 20), room))
    return Home(shutil.copytree(family.path, tmp_path / "home"))


def test_calibration_moves_the_threshold_and_is_refitted_reset_and_erased_with_its_person(home, family, tmp_path):
    for number in ("1272", "1673", "1919", "2035", "2078", "2086"):
        wav(tmp_path / "room" / number / "1.wav", reader(number, 0, 5))
    printed = run("arasid", "calibrate", tmp_path / "room", "--home", home.path).stdout
    assert all(words in printed for words in ("left out", "members not named", "guests named", "before", "after"))
    clip, shift = reader(READERS["bo"], 1, 5), home.household().shift
    (before,), (after,) = (own.identify(clip, whole=True) for own in (family, home))
    assert shift != 0
    assert (after.scores, after.threshold) == (before.scores, pytest.approx(before.threshold + shift, abs=1e-3))
    shutil.rmtree(home.path / "cache")
    assert Home(home.path).household().shift == pytest.approx(shift, abs=1e-3)
    home.remove("ann")
    assert len(list(home.path.glob("audio/*.wav"))) == 10
    run("arasid", "calibrate", "--reset", "--home", home.path)
    assert (home.household().shift, len(list(home.path.glob("audio/*.wav")))) == (0, 2)


@pytest.mark.parametrize("other", ["bo", "guest"])
def test_swapped_folders_are_refused_by_name(home, tmp_path, other):
    ann, theirs, before = tmp_path / "room/ann", tmp_path / "room" / other, home.store.read()
    ann.rename(tmp_path / "aside")
    theirs.rename(ann)
    (tmp_path / "aside").rename(theirs)
    with pytest.raises(ArasidError, match=f"{other}/1.wav is filed as {other} and sounds like ann"):
        home.calibrate(tmp_path / "room")
    assert home.store.read() == before

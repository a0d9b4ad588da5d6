"""Guests stay unknown when they are recorded like the members, and `calibrate` moves the threshold with care."""

import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from helpers import READERS, m4a, reader, run, until_mended, wav
from scipy.stats import norm

from arasid import ArasidError, Home
from arasid.audio.files import read_audio, resample
from arasid.rooms.response import reverberate
from arasid.rooms.shoebox import random_room
from arasid.scoring.guests import GuestThreshold, deviate
from arasid.scoring.room import MOST_LOWERING, RoomTrials, best_margins, fit_shift
from arasid.training.calibration import Homes, HouseholdTrials, fit_thresholds, left_out_outcomes, wary_of_narrow_band
from arasid.training.channels import narrow_band
from arasid.util.arrays import RATE, pieces, seeded


@pytest.fixture
def on_a_telephone(corpus):
    home = Home()
    for name in ("ann", "bo"):
        home.enroll(name, narrow_band(reader(READERS[name], 0, 40)), preset="builtin")
    return home


@pytest.mark.parametrize(
    "name", ["ann", pytest.param("bo", marks=until_mended("the built-in model has heard too little 8 kHz speech"))]
)
def test_a_member_is_named_on_their_telephone_line(on_a_telephone, name):
    (member,) = on_a_telephone.identify(narrow_band(reader(READERS[name], 1, 8)), whole=True)
    assert member.speaker == name
    assert member.scores[name] > member.threshold


def test_guests_on_the_members_telephone_line_are_not_named(on_a_telephone):
    """0.1.0 gave the first two a member's name."""
    strangers = ("1993", "2078", "1462", "2428", "1272", "1988", "1673", "1919", "2035")
    guests = [on_a_telephone.identify(narrow_band(reader(number, 0, 5)), whole=True)[0] for number in strangers]
    assert [answer.speaker for answer in guests] == [None] * 9
    assert len({answer.threshold for answer in guests}) == 9


def gaussian_household(corpus, number, closeness):
    """Members score 4 more than guests, and a household's channel adds `closeness` to everyone."""
    rng, talker = seeded(corpus, number), np.repeat(np.arange(14), 20)
    parts = rng.normal(closeness + 4.0 * (talker[:, None] == np.arange(14)))[..., None]
    return HouseholdTrials(corpus, str(number), parts, np.zeros((280, 14, 1)), talker, talker, np.full(280, 5))


def test_the_guest_rate_holds_for_any_size_of_home_and_a_closer_channel_than_the_average():
    households = [gaussian_household(corpus, n, closeness) for corpus in "abc" for n, closeness in enumerate((0, 1, 2))]
    calibration, guests = fit_thresholds(households, left_out_outcomes(households))
    tested = [gaussian_household("new", number, 1.3) for number in range(4)]
    for size in (1, 3, 12):
        homes = [Homes.draw(household, calibration(household.parts, household.qualities), size) for household in tested]
        for rate in (0.03, 0.002):
            margins = np.concatenate([best_margins(guests, h.scores, h.qualities, rate)[1][h.guest] for h in homes])
            assert (margins > 0).mean() < 1.6 * rate
        named = [best_margins(guests, h.scores, h.qualities, 0.03)[1][~h.guest] > 0 for h in homes]
        assert np.concatenate(named).mean() > 0.7


def test_narrow_band_speech_is_lifted_until_its_own_rate_holds():
    households = [gaussian_household(corpus, number, 0) for corpus in "abc" for number in range(2)]
    households = [replace(own, qualities=np.zeros((280, 14, 4))) for own in households]
    households[::2] = [replace(household, sharing="band") for household in households[::2]]
    calibration, usual = fit_thresholds(households, outcomes := left_out_outcomes(households))
    wary, household = (
        wary_of_narrow_band(usual, outcomes, 0.005),
        replace(households[0], parts=gaussian_household("new", 0, 0).parts),
    )
    homes = Homes.draw(household, calibration(household.parts, household.qualities), 4)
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


FLAT = GuestThreshold((1,), ((0.0, 0.0),), ((3.0, 0.0),))


def test_a_threshold_comes_down_only_when_many_strangers_are_heard_and_goes_up_at_once():
    assert [fit_shift(FLAT, room_of(guests, 1)) for guests in (1, 9, 32, 33)] == [0, 0, 0, -2]
    assert fit_shift(FLAT, room_of(10_000, -9)) == -MOST_LOWERING
    assert fit_shift(FLAT, room_of(1, 4.5)) == pytest.approx(1.5)


@pytest.mark.parametrize("guests", [2, 10, 40, 100])
def test_a_lowered_threshold_keeps_the_guest_rate_for_people_who_were_not_heard(guests):
    """People differ far more than one person's windows do, so that a few of them say little of the next."""
    rng, rates = seeded(guests), []
    for _ in range(300):
        scores = np.repeat(rng.normal(0, 1, guests + 1), 5) + rng.normal(0, 0.3, 5 * guests + 5)
        rates.append(norm.sf(3 + (shift := fit_shift(FLAT, room_of(guests, scores))), scale=np.hypot(1, 0.3)))
    assert np.mean(rates) <= 0.03
    assert guests < 100 or shift < -0.3


def in_the_room(number, chapter, seconds):
    return reverberate(reader(number, chapter, seconds), random_room(seeded(2), 0.4, 1.5))


def test_a_woman_and_a_man_do_not_open_the_door_to_strangers(corpus, tmp_path):
    """Each scores so badly for the other that 0.2.0 lowered the threshold by 3."""
    home = Home()
    for name in ("ann", "bo"):
        home.enroll(name, reader(READERS[name], 0, 30))
        wav(tmp_path / "two" / name / "1.wav", in_the_room(READERS[name], 1, 30))
    report = home.calibrate(tmp_path / "two")
    assert report.shift == home.household().shift == 0
    assert report.after == report.before


@pytest.mark.parametrize(
    "save",
    [
        lambda path, samples: wav(path.with_suffix(".wav"), samples),
        lambda path, samples: m4a(path.with_suffix(".m4a"), samples[12_345 : 12 * RATE] / 3),
        lambda path, samples: wav(path.with_suffix(".flac"), np.r_[reader(READERS["ann"], 1, 20), samples]),
    ],
)
def test_what_someone_was_enrolled_from_is_refused(home, tmp_path, save):
    path, before = save(tmp_path / "room/ann/2", reader(READERS["ann"], 0, 40)), home.store.read()
    with pytest.raises(ArasidError, match=f"{path.name} holds speech that ann was enrolled from"):
        home.calibrate(tmp_path / "room")
    assert home.store.read() == before


@pytest.fixture
def look_alike(home, tmp_path):
    """A guest who scores as ann does in the room: her own voice, a little higher, in other words."""
    samples = resample(in_the_room(READERS["ann"], 1, 45)[20 * RATE :], RATE, round(RATE / 1.01))
    return wav(tmp_path / "room/sister /1.wav", samples)


def test_a_guest_who_sounds_like_a_member_is_kept_out_and_the_figures_are_those_of_what_is_stored(
    home, look_alike, tmp_path
):
    def speakers(path):
        return [home.identify(window, whole=True)[0].speaker for window in pieces(read_audio(path), 5 * RATE)]

    home.remove("cy")  # who was not recorded, and so has no part in the figures
    assert speakers(look_alike).count("ann") >= 4
    done = run("arasid", "calibrate", tmp_path / "room", "--home", home.path)
    assert str(look_alike) in done.stderr and speakers(look_alike) == [None] * 5
    named = [own == name for name in ("ann", "bo") for own in speakers(tmp_path / "room" / name / "1.wav")]
    assert re.search(rf"^after +{1 - np.mean(named):.1%} +0.0%$", done.stdout, re.M)
    assert "sister" in [person.name for person in home.people()]


@pytest.fixture
def home(family, tmp_path):
    for name in ("ann", "bo", "guest"):
        wav(tmp_path / "room" / name / "1.wav", in_the_room(READERS[name], 1, 20))
    return Home(shutil.copytree(family.path, tmp_path / "home"))


def test_calibration_moves_the_threshold_and_is_refitted_reset_and_erased_with_its_person(
    home, look_alike, family, tmp_path
):
    for number in ("1272", "1673", "1919", "2035", "2078", "2086"):
        wav(tmp_path / "room" / number / "1.wav", reader(number, 0, 5))
    printed = run("arasid", "calibrate", tmp_path / "room", "--home", home.path).stdout
    assert all(words in printed for words in ("members not named", "guests named", "before", "after"))
    clip, shift = reader(READERS["bo"], 1, 5), home.household().shift
    (before,), (after,) = (own.identify(clip, whole=True) for own in (family, home))
    assert shift != 0
    assert (after.scores, after.threshold) == (before.scores, pytest.approx(before.threshold + shift, abs=1e-3))
    shutil.rmtree(home.path / "cache")
    assert Home(home.path).household().shift == pytest.approx(shift, abs=1e-3)
    home.remove("ann")
    assert len(list(home.path.glob("audio/*.wav"))) == 11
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

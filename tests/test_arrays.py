"""`Home` given samples in place of a file, and used from several threads."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arasid import ArasidError
from arasid.arrays import RATE, seeded
from arasid.audio.samples import SampleReader

FORMS = {
    "float64": lambda x: x,
    "float16": lambda x: x.astype(np.float16),
    "list": lambda x: x.tolist(),
    "int16": lambda x: (x * 2**15).astype(np.int16),
    "big-endian": lambda x: (x * 2**15).astype(">i2"),
    "int8": lambda x: (x * 2**7).astype(np.int8),
    "uint8": lambda x: (x * 2**7 + 128).astype(np.uint8),
    "list of 16-bit values": lambda x: (x * 2**15).astype(int).tolist(),
    "16 bits in int64": lambda x: (x * 2**15).astype(np.int64),
    "16 bits in int32": lambda x: (x * 2**15).astype(np.int32),
    "24 bits in int32": lambda x: (x * 2**23).astype(np.int32),
    "int32": lambda x: (x * 2**31).astype(np.int32),
}


@pytest.mark.parametrize("form", FORMS)
@given(st.integers(1, 64), st.integers(65, 200), st.booleans())
def test_every_type_and_shape_gives_the_same_samples(form, channels, count, transposed):
    sound = seeded(channels, count).integers(-100, 100, (count, channels)) / 128
    np.testing.assert_array_equal(SampleReader().read(FORMS[form](sound.T if transposed else sound)), sound)


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (np.zeros((40, 50)), "ambiguous"),
        (np.zeros((100, 160)), "over 64 channels"),
        (np.zeros((1, 1, 500)), "must be shaped"),
        ((RATE, np.zeros(500)), "must be an array"),
        (np.full(500, 2**40), "ambiguous scale"),
        (np.zeros(500, np.uint16), "ambiguous zero"),
        (np.r_[np.zeros(500), np.nan], "finite"),
        (np.zeros(500, complex), "integers or floats"),
        (None, "integers or floats"),
        ([], "no audio"),
    ],
)
def test_what_is_ambiguous_or_not_sound_is_refused(family, samples, message):
    with pytest.raises(ArasidError, match=message):
        family.identify(samples)


def test_the_pieces_of_one_signal_keep_its_scale_and_its_way_up():
    pieces = SampleReader()
    assert pieces.read(np.full((2, 100), 2**30, np.int32)).shape == (100, 2)
    np.testing.assert_array_equal(pieces.read(np.array([[1, 2], [3, 4]], np.int32)) * 2**31, [[1, 3], [2, 4]])
    with pytest.raises(ArasidError, match="2 channel"):
        pieces.read(np.zeros(100))

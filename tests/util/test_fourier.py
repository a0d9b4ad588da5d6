import numpy as np
import pytest
import scipy.fft

from arasid.util import fourier


def test_fast_sizes_are_scipys():
    sizes = [*range(1, 3000), *np.random.default_rng(0).integers(3000, 10**9, 300).tolist()]
    assert [fourier.fast_size(size) for size in sizes] == [scipy.fft.next_fast_len(size, real=True) for size in sizes]


@pytest.mark.parametrize("size", [None, 77, 256])
def test_spectra_are_scipys_in_value_and_type(size):
    samples = np.random.default_rng(0).standard_normal((3, 100), np.float32)
    np.testing.assert_allclose(fourier.rfft(samples, size), scipy.fft.rfft(samples, size), atol=1e-4, strict=True)

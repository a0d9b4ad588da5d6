import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from arasid.scoring.metrics import error_rates

SCORES = st.lists(st.integers(-3, 3).map(float) | st.sampled_from([-np.inf, np.inf]), min_size=1)


@given(SCORES, SCORES)
def test_the_curve_is_that_of_counting_at_each_threshold(own, others):
    scores, targets = np.array(own + others), np.arange(len(own + others)) < len(own)
    counted = [(np.mean(np.less(own, at)), np.mean(np.greater_equal(others, at))) for at in np.unique(scores)]
    np.testing.assert_allclose(np.transpose(error_rates(scores, targets)), [*counted, (1, 0)], atol=1e-12)

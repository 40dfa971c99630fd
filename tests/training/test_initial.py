import numpy as np

from crnn.training.initial import carry_over
from tests.models import random_model


def test_output_rows_follow_their_symbols():
    (known, source), (wanted, fresh) = random_model("abc"), random_model("cbad")
    fresh = {name: value + 1 for name, value in fresh.items()}
    weights = carry_over(source, known.alphabet, fresh, wanted.alphabet)
    for name, value in weights.items():
        if name.startswith(("head", "shortcut")):
            np.testing.assert_equal(value[:4], source[name][[0, 3, 2, 1]])
            average = source[name][1:].sum(axis=0) / 3
            np.testing.assert_allclose(value[4] - average, fresh[name][4], atol=1e-5)
        else:
            np.testing.assert_equal(value, source[name])

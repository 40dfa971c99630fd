import numpy as np

from crnn.training.recognizer.initial import carry_over
from tests.models import random_model


def test_output_rows_follow_their_symbols():
    (known, source), (wanted, _) = random_model("abc"), random_model("cbad")
    for name, value in carry_over(source, known.alphabet, wanted.alphabet).items():
        if name.startswith(("head", "shortcut")):
            np.testing.assert_equal(value[:4], source[name][[0, 3, 2, 1]])
            np.testing.assert_allclose(value[4], source[name][1:].sum(axis=0) / 3, atol=1e-5)
        else:
            np.testing.assert_equal(value, source[name])

import multiprocessing
import sys

import pytest

import aftertaste as at

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="Other systems do not fork by default."),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]


def test_a_child_that_would_hang_names_the_remedy(ridge):
    texts = ["Crisp and bright.", "Flat."]
    ridge.predict(texts)
    with (
        multiprocessing.get_context("fork").Pool(1) as pool,
        pytest.raises(at.AftertasteError, match="spawn"),
    ):
        pool.apply_async(ridge.predict, [texts]).get(timeout=10)
    assert len(ridge.predict(texts)) == 2

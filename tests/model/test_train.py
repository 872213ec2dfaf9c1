import pytest

import aftertaste as at


@pytest.mark.parametrize(
    "options",
    [
        {"level": 90},
        {"level": "high"},
        {"split": "weekly"},
        {"folds": 1},
        {"folds": 3, "split": "time"},
        {"holdout": -0.1},
        {"seed": -1},
        {"threads": 0},
        {"memory": "lots"},
        {"classes": [3, 1]},
        {"alfa": 1},
    ],
    ids=str,
)
def test_bad_options_are_refused_even_with_no_evaluation(beers, options):
    with pytest.raises(at.OptionError, match=next(iter(options))):
        at.train(beers.train[:50], "ridge", **{"holdout": 0} | options)


def test_a_learners_option_may_share_its_name_with_a_reading_option(beers, command):
    beers.train[:200].write_csv("reviews.csv")
    for task in (["evaluate"], ["train", "-o", "two.model"]):
        result = command(
            *task, "reviews.csv", "--model", "aspect-linear", "--set", "aspects=aroma,taste"
        )
        assert result.code == 0, result.err
    model = at.load("two.model")
    assert len(model.schema.aspects) == 4
    assert set(model.explain(aroma=5, taste=2, palate=1).parts) == {"aroma", "taste"}

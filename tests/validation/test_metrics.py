import numpy as np
import pytest
import sklearn.metrics
from sklearn import metrics

from aftertaste.data.scale import Scale
from aftertaste.validation.classes import Classes
from aftertaste.validation.metrics import score

RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.integers(1, 6, 4000).astype(float)
PREDICTED = TRUTH + RANDOM.normal(0, 0.8, 4000)
STARS = Classes.of(Scale(1, 5, 1))


def test_scores_agree_with_scikit_learn():
    scores, rounded = score(TRUTH, PREDICTED, STARS), PREDICTED.round().clip(1, 5)
    assert scores.mse.value == pytest.approx(metrics.mean_squared_error(TRUTH, PREDICTED))
    assert scores.rmse.value == pytest.approx(metrics.root_mean_squared_error(TRUTH, PREDICTED))
    assert scores.mae.value == pytest.approx(metrics.mean_absolute_error(TRUTH, PREDICTED))
    assert scores.r2.value == pytest.approx(metrics.r2_score(TRUTH, PREDICTED))
    assert scores.by_class.confusion == metrics.confusion_matrix(TRUTH, rounded).tolist()
    assert scores.by_class.within_one == np.mean(abs(rounded - TRUTH) <= 1)


def test_the_interval_has_the_width_that_theory_gives_and_repeats_do_not_narrow_it():
    expected = 2 * 1.96 * np.std((PREDICTED - TRUTH) ** 2) / np.sqrt(len(TRUTH))
    once = score(TRUTH, PREDICTED, STARS).mse
    repeated = score(
        np.tile(TRUTH, 4), np.tile(PREDICTED, 4), STARS, np.tile(np.arange(4000), 4)
    ).mse
    assert once.high - once.low == pytest.approx(expected, rel=0.2)
    assert repeated.high - repeated.low == pytest.approx(expected, rel=0.2)


@pytest.mark.parametrize(
    ("scale", "names"),
    [
        (Scale(1, 5, 0.25), "1 1.5 2 2.5 3 3.5 4 4.5 5"),
        (Scale(1, 20, 1), " ".join(map(str, range(1, 21)))),
        (Scale(50, 100, 1), "50-69 70-79 80-85 86-89 90-93 94-97 98-100"),
        (Scale(80, 100, 1), "80-85 86-89 90-93 94-97 98-100"),
        (Scale(0, 1, 1), "0 1"),
    ],
)
def test_classes_follow_the_scale(scale, names):
    assert Classes.of(scale).names == names.split()


def test_a_prediction_goes_to_the_nearest_class():
    bands = Classes.of(Scale(50, 100, 1))
    assert bands.assign(np.array([20, 85.4, 85.6, 120])).tolist() == [0, 2, 3, 6]


def test_predictions_are_cut_between_the_ratings_that_classes_hold():
    quarters = np.arange(1, 5, 0.25)
    classes = Classes.of(Scale(1, 5, 0.25), ratings=quarters)
    names = np.array(classes.names)
    assert names[classes.assign(np.array([3.75, 4, 4.25]))].tolist() == ["4", "4", "4.5"]
    assert names[classes.assign_predictions(np.array([4.12, 4.13]))].tolist() == ["4", "4.5"]
    assert score(quarters, quarters + 0.1, classes).by_class.accuracy == 1
    assert score(quarters, quarters - 0.1, classes).by_class.accuracy == 1


def test_a_step_that_is_hardly_used_hardly_moves_the_cut():
    classes = Classes.of(Scale(1, 5, 0.25), ratings=np.array([3.5, 4] * 500 + [3.75]))
    assert classes.edges[0] == pytest.approx(1.25, abs=0.001)


def test_no_class_is_named_minus_zero():
    assert Classes.of(Scale(0, 5, 0.1)).names[0] == "0"


def test_a_class_that_starts_between_steps_takes_no_lower_rating():
    classes = Classes.of(Scale(1, 5, 1), [1, 3, 4.5])
    assert classes.assign(np.arange(1.0, 6)).tolist() == [0, 0, 1, 1, 2]


def test_yes_or_no_ratings_get_auc_and_log_loss(beers, command):
    random = np.random.default_rng(0)
    chances = random.uniform(0.05, 0.95, 500).round(1).clip(0.05, 0.95)
    truth = (random.random(500) < chances) * 1.0
    scores = score(truth, chances, Classes.of(Scale(0, 1, 1)))
    assert scores.auc == pytest.approx(sklearn.metrics.roc_auc_score(truth, chances))
    assert scores.log_loss == pytest.approx(sklearn.metrics.log_loss(truth, chances))
    table = beers.train[:300]
    table.select("text", rating=(table["rating"] > 3.5).cast(int)).write_csv("thumbs.csv")
    assert "AUC" in command("train", "thumbs.csv", "-o", "m.model", "--model", "ridge").out

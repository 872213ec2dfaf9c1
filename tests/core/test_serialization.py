import joblib
import pytest


@pytest.mark.parametrize("name", ["blend", "ridge"])
def test_a_model_mapped_read_only_by_joblib_answers_the_same(request, beers, tmp_path, name):
    def answers(model):
        rows = beers.test.head(20)
        lists = model.recommend(user=rows["user"][0]).rows() if model.can_recommend else None
        return model.predict(rows).rows(), model.explain(rows["text"][0]).prediction, lists

    model = request.getfixturevalue(name)
    expected = answers(model)
    joblib.dump(model, tmp_path / "model")
    assert answers(joblib.load(tmp_path / "model", mmap_mode="r")) == expected

import numpy as np
import pytest

import aftertaste as at

transformers = pytest.importorskip("transformers")
pytest.importorskip("torch")


def test_a_hub_encoder_is_blended_in_saved_whole_and_explained(beers, tmp_path, monkeypatch):
    table = beers.train[:120].select("text", "rating")
    model = at.train(
        table, "encoder", encoder="sentence-transformers/all-MiniLM-L6-v2", epochs=1, holdout=0
    )
    assert "encoder" in model.predictor.router.components
    texts = [*beers.test["text"][:40], "Lovely. " * 400]
    expected = model.predict(texts)["prediction"]
    assert np.corrcoef(expected[:40], beers.test["rating"][:40])[0, 1] > 0.3

    model.save(tmp_path / "encoder.model")
    monkeypatch.delattr(transformers.AutoModel.__base__, "from_pretrained")
    loaded = at.load(tmp_path / "encoder.model")
    assert loaded.predict(texts)["prediction"].to_list() == expected.to_list()
    why = loaded.explain(texts[0])
    total = why.base + sum(word.contribution for word in why.words) + sum(why.parts.values())
    assert total == pytest.approx(why.prediction, abs=1e-4)


def test_a_folder_with_no_encoder_is_a_clear_error(beers, tmp_path):
    with pytest.raises(at.OptionError, match="Cannot load the encoder"):
        at.train(beers.train[:50], "encoder", encoder=str(tmp_path), holdout=0)

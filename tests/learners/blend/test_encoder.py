import json

import numpy as np
import pytest

import aftertaste as at

transformers = pytest.importorskip("transformers")
torch = pytest.importorskip("torch")

from aftertaste.learners.neural import precision  # noqa: E402
from aftertaste.learners.neural.transformer import Transformer  # noqa: E402

TEXTS = ["good beer", "a very bad beer , not good", "bad"]


def tiny_encoder(folder, positions=300, files=None):
    """A BERT of random weights that knows a few words."""
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"abcdefghijklmnop:,", "query"]
    words += ["good", "bad", "beer", "very", "not"]
    folder.mkdir(exist_ok=True)
    (folder / "vocab.txt").write_text("\n".join(words))
    transformers.BertTokenizerFast.from_pretrained(folder).save_pretrained(folder)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    config = transformers.BertConfig(
        vocab_size=len(words), num_hidden_layers=1, max_position_embeddings=positions, **sizes
    )
    torch.manual_seed(0)
    transformers.BertModel(config).half().save_pretrained(folder)
    for name, settings in (files or {}).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(settings))
    return str(folder)


@pytest.mark.parametrize(("name", "options"), [("pretrained", {}), ("encoder", {"epochs": 1})])
def test_the_default_encoder_is_blended_in_saved_whole_and_explained(
    name, options, beers, tmp_path, monkeypatch
):
    model = at.train(beers.train[:40].select("text", "rating"), name, holdout=0, **options)
    texts = [*beers.test["text"][:20], "Lovely. " * 400]
    expected = model.predict(texts)["prediction"]
    assert np.corrcoef(expected[:20], beers.test["rating"][:20])[0, 1] > 0.3
    assert model.predict("Das ist wirklich ungenießbar")["evidence"][0] == "none (unfamiliar text)"

    model.save(tmp_path / "encoder.model")
    monkeypatch.delattr(transformers.AutoModel.__base__, "from_pretrained")
    loaded = at.load(tmp_path / "encoder.model")
    assert loaded.predict(texts)["prediction"].to_list() == expected.to_list()
    why = loaded.explain("It was superb.")
    total = why.base + sum(word.contribution for word in why.words) + sum(why.parts.values())
    assert total == pytest.approx(why.prediction, abs=1e-4)
    assert max(why.words, key=lambda word: word.contribution).text == "superb"


def test_each_text_is_encoded_once_for_all_folds(beers, tmp_path, monkeypatch):
    encoded, embed = [], Transformer.embed
    monkeypatch.setattr(Transformer, "embed", lambda self, t: encoded.extend(t) or embed(self, t))
    model = at.train(beers.train[:60], "pretrained", encoder=tiny_encoder(tmp_path))
    assert model.evaluation is not None
    assert len(encoded) == len(set(encoded)) > 60


@pytest.mark.parametrize(
    ("folder", "files", "prefix", "pool"),
    [
        ("plain", {}, "", lambda hidden: hidden.mean(0)),
        ("my-e5-copy", {}, "query: ", lambda hidden: hidden.mean(0)),
        (
            "prompted",
            {
                "1_Pooling/config.json": {"pooling_mode_cls_token": True, "include_prompt": True},
                "config_sentence_transformers.json": {"prompts": {"Classification": "a b: "}},
            },
            "a b: ",
            lambda hidden: hidden[0],
        ),
        ("last", {"1_Pooling/config.json": {"pooling_mode": "lasttoken"}}, "", lambda h: h[-1]),
    ],
)
@pytest.mark.parametrize(("feature", "tolerance"), [("", 1e-5), ("vnni", 0.01), ("bf16", 0.02)])
def test_vectors_follow_the_prefix_and_pooling_in_every_precision(
    folder, files, prefix, pool, feature, tolerance, tmp_path, monkeypatch
):
    monkeypatch.setattr(precision, "get_host_cpu_features", lambda: {f"avx512{feature}": True})
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: False)
    name = tiny_encoder(tmp_path / folder, files=files)
    network = transformers.AutoModel.from_pretrained(name).float()
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    for text, vector in zip(TEXTS, Transformer.pretrained(name, None).embed(TEXTS), strict=True):
        hidden = network(**tokenizer(prefix + text, return_tensors="pt")).last_hidden_state
        expected = pool(hidden[0]).detach()
        np.testing.assert_allclose(vector, expected / expected.norm(), atol=tolerance)


@pytest.mark.parametrize("name", ["pretrained", "encoder"])
def test_a_short_context_is_used_as_far_as_it_goes(name, beers, tmp_path, caplog):
    caplog.set_level("INFO", "aftertaste")
    model = at.train(beers.train[:40], name, encoder=tiny_encoder(tmp_path, 42), holdout=0)
    assert "reads only 40 word pieces" in caplog.text
    assert 1 <= model.explain("Good beer. " * 100).prediction <= 5


def without_tokenizer(folder):
    tiny_encoder(folder)
    for path in [*folder.glob("tokenizer*"), folder / "vocab.txt"]:
        path.unlink()


UNSUITABLE = {
    "Cannot load the encoder": lambda folder: None,
    "t5 is a sequence-to-sequence model": lambda f: transformers.T5Config().save_pretrained(f),
    "reads only 14 word pieces": lambda folder: tiny_encoder(folder, 16),
    "Cannot load.*tokenizer": without_tokenizer,
    "pooling is max": lambda folder: tiny_encoder(
        folder, files={"1_Pooling/config.json": {"pooling_mode_max_tokens": True}}
    ),
}


@pytest.mark.parametrize("message", UNSUITABLE)
@pytest.mark.parametrize("name", ["pretrained", "encoder"])
def test_an_unsuitable_encoder_is_a_clear_error(name, message, beers, tmp_path):
    UNSUITABLE[message](tmp_path)
    with pytest.raises(at.OptionError, match=message):
        at.train(beers.train[:50], name, encoder=str(tmp_path), holdout=0)

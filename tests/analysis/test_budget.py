import polars as pl
import pytest
from polars.testing import assert_frame_equal

import aftertaste as at
from aftertaste.analysis import budget

SMALL = budget.LEAST_BUDGET


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    table, folder = at.generate(1200, seed=3).table, tmp_path_factory.mktemp("budget")
    table = table.with_columns(shop=pl.when(pl.int_range(1200) < 12).then(pl.lit("kiosk")))
    table = table.with_columns(pl.col("shop").fill_null("web"))
    table[:700].write_parquet(folder / "part-0.parquet")
    table[650:].write_parquet(folder / "part-1.parquet")
    return folder


@pytest.fixture
def tight(monkeypatch):
    """Room for about 500 reviews."""
    monkeypatch.setattr(budget, "_ANALYSED_A_ROW", (SMALL - budget._BASE) // 500)
    monkeypatch.setattr("aftertaste.analysis.analyze.memory_held", lambda: 0)


def test_a_budget_that_fits_changes_nothing(files):
    how = {"by": ["shop", "style"], "where": {"rating": "2.."}}
    free, kept = at.insights(files, **how), at.insights(files, **how, memory="4GB")
    assert kept.profile == free.profile and kept.profile.sampled_from is None
    assert kept.tables().keys() == free.tables().keys()
    for name, table in free.tables().items():
        assert_frame_equal(kept.tables()[name], table)


@pytest.mark.parametrize("held", [False, True])
def test_a_sample_says_so_and_points_into_the_whole_table(files, tight, held):
    whole = at.read(files)
    found = at.insights(whole if held else files, memory=SMALL + held * 2**20)
    assert found.profile.sampled_from == 1200 and 450 < found.profile.rows < 510
    assert "of the 1,200 reviews" in at.report(found).summary[-1]
    assert found.tables()["themes"]["sample"][0] == found.profile.rows / 1200
    passages = found.passages()
    assert passages["row"].max() > 1200 and not whole.repeats.gather(passages["row"]).any()
    for row, start, end, text in passages.select("row", "start", "end", "text").rows()[::50]:
        assert whole.table["text"][row][start:end] == text


def test_conditions_apply_before_the_sample_is_drawn(files, tight):
    found = at.insights(files, where={"shop": "kiosk"}, memory=SMALL)
    assert (found.profile.rows, found.profile.sampled_from) == (12, None)


def test_a_sample_that_loses_a_compared_group_is_refused(files, tight):
    with pytest.raises(at.OptionError, match="of the 12 reviews whose shop is kiosk"):
        at.insights(files, "shop", compare=("kiosk", "rest"), memory=SMALL)


def test_a_budget_that_cannot_be_kept_is_refused(files, monkeypatch):
    with pytest.raises(at.OptionError, match=r"needs about 0\.7GB"):
        at.insights("no such file.csv", memory="300MB")
    monkeypatch.setattr(budget, "_READ_A_ROW", 1 << 20)
    with pytest.raises(at.OptionError, match="even the first 700 reviews"):
        at.insights(files, memory=SMALL)


def test_a_report_on_a_model_scores_every_row_and_analyses_a_sample(files, tight):
    report = at.report(at.train(files, "ridge", alpha=1), reviews=files, memory=SMALL)
    assert "of the 1,200 reviews" in report.summary[0]
    assert "activity" in [section.name for section in report.sections]

import aftertaste as at
from aftertaste.cli import demo


def test_the_demo_does_the_whole_job_and_never_replaces_another_file(tmp_path, capsys):
    folder = tmp_path / "demo"
    demo.demo(folder, rows=200)
    printed = capsys.readouterr().out
    assert printed.startswith("1. What do people complain of?")
    assert printed.index("try next") < printed.index("How good is the model")
    assert f"aftertaste serve {folder / 'beer.model'}" in printed
    assert "What the reviews say" in (folder / "insights.html").read_text(encoding="utf-8")
    assert "Synthetic data" in (folder / "report.html").read_text(encoding="utf-8")
    assert at.load(folder / "beer.model").schema.synthetic

    assert demo._claim(folder) == folder
    (folder / "reviews.csv").write_text("mine")
    assert demo._claim(folder) == tmp_path / "demo-2"


def test_the_planted_change_opens_the_report():
    opening = at.report(at.insights(at.generate(2000, themes=True))).summary[0]
    assert opening.startswith("The rating for 2020 to 2021 is down")
    assert "Complaints about packaging" in opening

import subprocess
import sys

import aftertaste as at


def demo(folder):
    command = [sys.executable, "-m", "aftertaste", "demo", "--rows", "300"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


def test_the_demo_does_the_whole_job_and_never_replaces_another_file(tmp_path):
    printed, made = demo(tmp_path), tmp_path / "aftertaste-demo"
    assert "aftertaste-demo/report.html" in printed.splitlines()[-5]
    assert "Synthetic data" in (made / "report.html").read_text(encoding="utf-8")
    assert at.load(made / "beer.model").schema.synthetic

    (made / "reviews.csv").write_text("mine")
    assert "aftertaste-demo-2/report.html" in demo(tmp_path)
    assert (made / "reviews.csv").read_text() == "mine"

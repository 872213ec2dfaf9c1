"""App reviews with known mentions, so that these tests do not depend on how themes are found."""

import re
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from aftertaste.themes import Themes

WORTH = {"battery": (-1.0, 0.4), "screen": (-0.3, 0.3), "price": (0.0, 0.0), "login": (-0.6, 0.2)}
"""What a complaint and what praise add to a rating."""


def known_themes(table, named=None, seed=0):
    rows = [
        (row, *match.span(), match[1], -1 if match[2] == "bad" else 1, 1.0, 1.0)
        for row, text in enumerate(table["text"])
        for match in re.finditer(r"The (\w+) is (bad|good)[^.]*", text or "")
    ]
    names = ["row", "start", "end", "theme", "polarity", "strength", "typicality"]
    mentions = pl.DataFrame(rows, names, orient="row")
    return Themes(mentions, {name: [name] for name in sorted(set(mentions["theme"]))})


@pytest.fixture
def app_reviews(monkeypatch):
    """Makes reviews of two versions. `battery` is the share that complains of it in each."""
    monkeypatch.setattr("aftertaste.analysis.analyze.find_themes", known_themes)

    def make(rows=1200, battery=(0.05, 0.35), seed=0):
        random = np.random.default_rng(seed)
        second = np.arange(rows) >= rows // 2
        rating, texts = random.normal(6, 0.7, rows), np.full(rows, "", object)
        for theme, (complaint, praise) in WORTH.items():
            draws = random.random(rows)
            bad = draws < (np.take(battery, second) if theme == "battery" else 0.15)
            rating += complaint * bad + praise * (draws > 0.8)
            for word, chosen in (("bad", bad), ("good", draws > 0.8)):
                fillers = random.choice(list("bcdfghklm"), (chosen.sum(), 3, 5))
                ends = [" ".join(map("".join, each)) for each in fillers]
                texts[chosen] += np.array([f"The {theme} is {word} {e}. " for e in ends], object)
        return pl.DataFrame(
            {
                "App Version": np.where(second, "2.10", "2.9"),
                "time": [datetime(2024, 1, 1) + timedelta(366 * n / rows) for n in range(rows)],
                "rating": rating.round(1).clip(1, 10),
                "text": [text + "Used daily." for text in texts],
            }
        )

    return make

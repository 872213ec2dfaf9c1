import numpy as np
import polars as pl
import pytest

import aftertaste as at

STYLES = ["Stout - Imperial", "Lager - Pale", "IPA - American"]


@pytest.fixture(scope="session")
def club():
    """Each member mostly tries, and prefers, style `user % 3`. Item 60 has two lucky ratings."""
    random, rows = np.random.default_rng(0), []
    quality = np.append(random.normal(0, 0.3, 60), 0)
    for user in range(120):
        is_own = np.arange(60) % 3 == user % 3
        chances = np.where(is_own, 6.0, 1.0)
        for item in random.choice(60, 16, replace=False, p=chances / chances.sum()):
            rows.append((user, item, 2.8 + is_own[item] + quality[item] + random.normal(0, 0.4)))
    rows += [(1, 60, 5.0), (2, 60, 5.0)]
    user, item, rating = map(np.array, zip(*rows, strict=True))
    makers = np.array(["Harbor Works Brewing Co.", "Brauerei Süd", "Hill Farm", "Old Mill"])
    return pl.DataFrame(
        {
            "user": user,
            "item": item,
            "item_name": ["Porter" if each < 2 else f"Batch {each}" for each in item],
            "maker": makers[item % 4],
            "style": np.array(STYLES)[item % 3],
            "abv": 4 + item % 7,
            "rating": (rating * 4).round().clip(4, 20) / 4,
            "aroma": np.where(item % 10 == 5, 5, (rating - 1).round().clip(1, 5)),
        }
    )


@pytest.fixture(scope="session")
def model(club):
    return at.train(club, holdout=0, scale=(1, 5))

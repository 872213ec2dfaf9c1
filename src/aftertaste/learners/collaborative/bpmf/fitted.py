"""The fitted factor model: explaining, updating and hiding what the sampler found."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste.features.dataset import Dataset
from aftertaste.features.ids import Index
from aftertaste.features.keys import MATCH, Key
from aftertaste.learners.base import Attribution
from aftertaste.learners.collaborative.bpmf.design import (
    CODE_BITS,
)
from aftertaste.learners.collaborative.bpmf.posterior import TERM_SHIFT, BPMFPosterior
from aftertaste.learners.collaborative.bpmf.update import updated_bpmf


@dataclass(frozen=True, eq=False)
class FittedBPMF(BPMFPosterior, tag="bpmf"):
    def explain(self, row: Dataset) -> Attribution:
        parts = {name: float(values[0]) for name, values in self.parts(row).items()}
        # What is expected of an unknown user or item is no part of this row's story.
        unknown = [
            n for n in ("user", "item") if self.encoder.labels[n].encode(row.labels(n))[0] < 0
        ]
        if "user" in unknown:
            liked = "style" if "item" in unknown and "style" in parts else "item"
            parts[liked] += parts.pop(MATCH)
        base = self.mean + sum(parts.pop(name) for name in unknown)
        return Attribution(base, parts={name: part for name, part in parts.items() if part})

    def updated(self, features: Dataset, target: Floats, learned: int) -> "FittedBPMF":
        return updated_bpmf(self, features, target)

    def without_users(self) -> "FittedBPMF":
        personal = np.array([*(term.first == "user" for term in self.terms), False])
        kept = ~personal[self.term_of_keys()]
        return replace(
            self,
            encoder=replace(self.encoder, labels=self.encoder.labels | {"user": Index([])}),
            users=self.users[-1:].copy(),
            user_noise=self.user_noise[-1:].copy(),
            user_variances=self.user_variances[-1:].copy(),
            keys=self.keys[kept],
            coefficients=self.coefficients[kept],
            support=None,
        )

    def without_labels(self, labels: Mapping[str, list[str]]) -> "FittedBPMF":
        """Those items become like unseen ones, and every term loses its levels for those labels."""
        known, kept = self.encoder.labels, np.ones(len(self.keys), bool)
        hidden: dict[Key, Ints] = {n: known[n].find(labels[n]) for n in labels if n in known}
        codes = self.keys >> CODE_BITS & (1 << CODE_BITS) - 1, self.keys & (1 << CODE_BITS) - 1
        for tag, term in enumerate(self.terms):
            own = slice(*self.keys.searchsorted([tag << TERM_SHIFT, (tag + 1 << TERM_SHIFT) - 1]))
            for column, code in zip((term.first, term.second), codes, strict=True):
                kept[own] &= ~np.isin(code[own], hidden.get(column, ()))
        rows, first_days = np.arange(len(self.items)), self.encoder.first_days.copy()
        rows[hidden.get("item", [])], first_days[hidden.get("item", [])] = -1, np.nan
        return replace(
            self,
            encoder=replace(self.encoder, first_days=first_days),
            items=self.items[rows],
            item_noise=self.item_noise[rows],
            item_variances=self.item_variances[rows],
            keys=self.keys[kept],
            coefficients=self.coefficients[kept],
            support=None,
        )

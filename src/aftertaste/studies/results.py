"""What `study` returns."""

from dataclasses import dataclass

from aftertaste._core.figures import Section, Skipped


@dataclass(frozen=True)
class DataSummary:
    name: str
    reviews: int
    """Rated reviews, each counted once."""
    with_text: int
    users: int
    items: int
    scale: str
    mean: float
    deviation: float
    synthetic: bool

    def describe(self) -> str:
        counts = [(self.with_text, "with text"), (self.users, "users"), (self.items, "items")]
        facts = "".join(f", {count:,} {what}" for count, what in counts if count)
        made = "generated " if self.synthetic else ""
        return f"{self.name}: {self.reviews:,} {made}reviews{facts}; ratings from {self.scale}."


@dataclass(frozen=True)
class StudyResults:
    """What `study` found. Index it with a study's name for that study's section.

    Attributes
    ----------
    data
        The set that was studied, then those it was compared with.
    synthetic
        Some of the reviews are generated, so the figures say nothing of real ones.
    seed
        The seed of the split and the fits.
    sections
        The finding, tables and charts of each study that ran.
    skipped
        The other studies, each with the reason.
    seconds
        By study. Work that several share counts for the first that needs it.
    split
        How the test rows were chosen.

    Examples
    --------
    >>> import aftertaste as at
    >>> at.study(at.generate(200), only="years")["years"].source
    'Jiao and Fang, Figure 1'
    """

    data: list[DataSummary]
    synthetic: bool
    seed: int
    sections: list[Section]
    skipped: list[Skipped]
    seconds: dict[str, float]
    split: str = "random"

    def __getitem__(self, name: str) -> Section:
        return {section.name: section for section in self.sections}[name]

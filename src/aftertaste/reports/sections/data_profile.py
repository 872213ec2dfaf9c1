"""The data profile."""

from aftertaste._core.figures import Chart, Series, Table
from aftertaste._core.wording import counted, points, series
from aftertaste.analysis.results import Profile
from aftertaste.data.schema import CATEGORY_FACTS
from aftertaste.reports.sections.report_section import ReportSection


def describe_data(profile: Profile, synthetic: bool) -> str:
    counts, scale = profile.counts, profile.scale
    who = "".join(
        f" {word} {counted(counts[f'{noun}s'], noun)}"
        for word, noun in (("of", "item"), ("by", "user"))
        if counts.get(f"{noun}s", 0) > 1
    )
    years = [period[:4] for period in profile.periods]
    when = "" if not years else f", from {years[0]}" + f" to {years[-1]}" * (years[0] != years[-1])
    return (
        f"The data is {counted(profile.rows, 'synthetic review' if synthetic else 'review')}"
        f"{who}{when}. Ratings, on a scale of {scale.low:g} to {scale.high:g}, average "
        f"{points(profile.mean)}."
    )


def data_section(profile: Profile) -> ReportSection:
    counts = profile.counts
    facts = [counted(counts[f"{n}s"], n) for n in CATEGORY_FACTS if f"{n}s" in counts]
    finding = (
        f"Ratings average {points(profile.mean)}, with a standard deviation of "
        f"{points(profile.deviation)}."
    )
    if "texts" in counts:
        share = counts["texts"] / profile.rows
        finding += " Every review has text." if share == 1 else f" {share:.1%} have text."
    if facts:
        finding += f" They cover {series(facts)}."
    common, most = max(profile.ratings.items(), key=lambda pair: pair[1])
    title = f"The most common rating is {common}, with {most / profile.rows:.0%} of reviews"
    figures: list[Table | Chart] = [_count_chart(title, "Rating", profile.ratings)]
    if len(profile.periods) > 1:
        busiest, most = max(profile.periods.items(), key=lambda pair: pair[1])
        title = f"{busiest} was the busiest, with {counted(most, 'review')}"
        figures.append(_count_chart(title, "Month" if "-" in busiest else "Year", profile.periods))
    return ReportSection("data", "The data", finding, figures, note=" ".join(profile.notes))


def _count_chart(title: str, label: str, counts: dict[str, int]) -> Chart:
    values = Series("Reviews", list(counts.values()))
    return Chart("bars", title, label, "Reviews", list(counts), [values])

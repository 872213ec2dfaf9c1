"""The data profile."""

from aftertaste._core.figures import Chart, Series, Table
from aftertaste._core.wording import counted, percent, points, series, shortened
from aftertaste.analysis.findings import Profile
from aftertaste.analysis.row_selection import spelled
from aftertaste.data.schema import CATEGORY_FACTS
from aftertaste.reports.sections.report_section import ReportSection

_TIES_NAMED = 3


def describe_data(profile: Profile, synthetic: bool) -> str:
    counts, scale = profile.counts, profile.scale
    who = "".join(
        f" {word} {counted(counts[f'{noun}s'], noun)}"
        for word, noun in (("of", "item"), ("by", "user"))
        if counts.get(f"{noun}s", 0) > 1
    )
    years = [period[:4] for period in profile.periods]
    when = "" if not years else f", from {years[0]}" + f" to {years[-1]}" * (years[0] != years[-1])
    chosen = (
        f"{column} is {' or '.join(map(spelled, values))}"
        for column, values in profile.where.items()
    )
    where = f", where {shortened(series(chosen), 200)}" if profile.where else ""
    reviews = counted(profile.rows, "synthetic review" if synthetic else "review")
    opening = f"The data is {reviews}{who}{when}{where}."
    if profile.sampled_from:
        opening += (
            f" That is a random {percent(profile.sample_share)} of the {profile.sampled_from:,} "
            "reviews, as many as fit in the memory budget, and every count is of this sample."
        )
    if scale is None or profile.mean is None:
        return f"{opening} They have no ratings."
    unrated = counts.get("unrated", 0)
    return (
        f"{opening} Ratings, on a scale of {scale.low:g} to {scale.high:g}, average "
        f"{points(profile.mean)}."
        + f" Not counted there: {counted(unrated, 'review')} with no rating."
        * bool(unrated)
    )


def data_section(profile: Profile) -> ReportSection:
    counts, sentences = profile.counts, []
    figures: list[Table | Chart] = []
    if profile.mean is not None and profile.deviation is not None:
        sentences.append(
            f"Ratings average {points(profile.mean)}, with a standard deviation of "
            f"{points(profile.deviation)}."
        )
        figures.append(_count_chart(_commonest_rating(profile), "Rating", profile.ratings))
    if "texts" in counts:
        share = counts["texts"] / profile.rows
        sentences.append("Every review has text." if share == 1 else f"{percent(share)} have text.")
    if facts := [counted(counts[f"{n}s"], n) for n in CATEGORY_FACTS if f"{n}s" in counts]:
        sentences.append(f"They cover {series(facts)}.")
    if len(periods := profile.periods) > 1:
        most = max(periods.values())
        busiest = [period for period, count in periods.items() if count == most]
        noun = "Month" if "-" in busiest[0] else "Year"
        title = f"{busiest[0]} was the busiest, with {counted(most, 'review')}"
        if len(busiest) > 1:
            title = f"No {noun.lower()} had more than {counted(most, 'review')}"
        figures.append(_count_chart(title, noun, periods))
    note = " ".join(profile.notes)
    return ReportSection("data", "The data", " ".join(sentences), figures, note=note)


def _commonest_rating(profile: Profile) -> str:
    names, share = list(profile.commonest), percent(max(profile.commonest.values()) / profile.rows)
    if len(names) == 1:
        return f"The most common rating is {names[0]}, with {share} of reviews"
    if len(names) <= _TIES_NAMED:
        return f"The most common ratings are {series(names)}, with {share} of reviews each"
    return f"No one rating has more than {share} of reviews"


def _count_chart(title: str, label: str, counts: dict[str, int]) -> Chart:
    values = Series("Reviews", list(counts.values()))
    return Chart("bars", title, label, "Reviews", list(counts), [values])

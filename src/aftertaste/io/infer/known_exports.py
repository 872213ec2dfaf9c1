"""The exports whose columns cannot be told from their names alone, or that have quirks."""

from dataclasses import dataclass

from aftertaste.data.scale import Scale


@dataclass(frozen=True)
class Export:
    name: str
    signature: str
    """Keys (see `column_names.key`) that the file must all have."""
    roles: dict[str, str]
    """Each role's keys, best first; "" if there is none. Other roles are found as usual."""
    scale: Scale | None = None
    personal: bool = False
    zero_is_unrated: bool = False
    """A price of 0 is then unknown too."""
    dates: str | None = None
    bundle: tuple[str, ...] = ()
    """The files to read in a whole export. An item in one counts as a repeat in those after it."""


_STARS = Scale(1.0, 5.0, 1.0)
_HALF_STARS = Scale(0.5, 5.0, 0.5)
_NO_REVIEWS = {"rating": "", "user": "", "text": "", "time": ""}
_CELLARTRACKER = {
    "item": "iwine",
    "item_name": "wine",
    "style": "varietal mastervarietal type",
    "time": "tastingdate",
}

EXPORTS = (
    Export(
        "Untappd",
        "beername breweryname ratingscore createdat",
        {"rating": "ratingscore", "item": "bid", "text": "comment", "time": "createdat"},
        Scale(0.25, 5.0, 0.25),
        personal=True,
        zero_is_unrated=True,
    ),
    Export(
        "Vivino",
        "winery winename yourrating",
        {
            "rating": "yourrating",
            "text": "yourreview",
            "style": "winetype regionalwinestyle",
            "time": "scandate",
        },
        Scale(1.0, 5.0, 0.5),
        personal=True,
        zero_is_unrated=True,
    ),
    Export(
        "CellarTracker",
        "iwine tastingdate",
        _CELLARTRACKER | {"user": "name iuser", "rating": "rating", "text": "tastingnotes"},
        zero_is_unrated=True,
        dates="month-first",
    ),
    Export(
        "CellarTracker cellar",
        "iwine wine",
        _CELLARTRACKER | {"rating": "pscore my", "text": "pnotes"},
        personal=True,
        zero_is_unrated=True,
        dates="month-first",
    ),
    Export(
        "CellarTracker (SNAP)",
        "winewineid reviewpoints",
        {"user": "reviewusername reviewuserid"},
        zero_is_unrated=True,
    ),
    Export(
        "Goodreads",
        "title author myrating",
        {
            "rating": "myrating",
            "item": "bookid",
            "item_name": "title",
            "maker": "author",
            "year": "originalpublicationyear yearpublished",
            "text": "myreview",
            "time": "dateread+dateadded",
        },
        _STARS,
        personal=True,
        zero_is_unrated=True,
    ),
    Export(
        "Goodreads (UCSD)",
        "userid bookid reviewid rating dateadded",
        {"time": "dateadded"},
        _STARS,
        zero_is_unrated=True,
    ),
    Export(
        "The StoryGraph",
        "title authors readstatus starrating",
        {
            "rating": "starrating",
            "item_name": "title",
            "maker": "authors",
            "text": "review",
            "time": "lastdateread+dateadded",
        },
        Scale(0.25, 5.0, 0.25),
        personal=True,
        zero_is_unrated=True,
    ),
    Export(
        # "Last Name" is the artist's, or all of a band's.
        "Rate Your Music",
        "rymalbum title rating",
        {"item": "rymalbum", "item_name": "title", "maker": "lastname", "time": ""},
        Scale(1.0, 10.0, 1.0),
        personal=True,
        zero_is_unrated=True,
    ),
    Export(
        "Book-Crossing",
        "userid isbn bookrating",
        {"rating": "bookrating"},
        Scale(1.0, 10.0, 1.0),
        zero_is_unrated=True,
    ),
    Export(
        # Its URI names the diary entry and not the film, so films go by name and year.
        "Letterboxd",
        "name year letterboxduri",
        {"item_name": "name", "time": "watcheddate+date"},
        _HALF_STARS,
        personal=True,
        bundle=("reviews", "ratings"),
    ),
    Export(
        "IMDb",
        "const title",
        {
            "rating": "yourrating",
            "item": "const",
            "item_name": "title",
            "maker": "directors",
            "time": "daterated",
            "text": "",
        },
        Scale(1.0, 10.0, 1.0),
        personal=True,
    ),
    Export(
        # Its "style" is the variant bought, such as a size.
        "Amazon 2014 or 2018",
        "reviewerid asin overall",
        {"rating": "overall", "time": "unixreviewtime reviewtime", "style": ""},
        _STARS,
        dates="month-first",
    ),
    Export("Amazon 2023", "userid parentasin rating", {"headline": "title"}, _STARS),
    Export(
        "Amazon customer reviews",
        "customerid productid starrating reviewbody",
        {"rating": "starrating", "headline": "reviewheadline"},
        _STARS,
    ),
    Export(
        "Amazon products",
        "parentasin averagerating title",
        _NO_REVIEWS | {"item_name": "title", "maker": "store"},
    ),
    Export(
        "Yelp businesses", "businessid name stars reviewcount", _NO_REVIEWS | {"item_name": "name"}
    ),
    Export("Yelp", "businessid userid stars", {"rating": "stars"}, _STARS),
    Export(
        "Google Play Console",
        "packagename starrating",
        {
            "rating": "starrating",
            "time": "reviewsubmitmillissinceepoch reviewsubmitdateandtime",
        },
        _STARS,
    ),
    Export(
        "Google Play (scraped)",
        "reviewid content score thumbsupcount",
        {"rating": "score", "text": "content", "time": "at"},
        _STARS,
    ),
    Export(
        "Trustpilot",
        "reviewstars reviewcreated",
        {"item": "locationid", "item_name": "locationname"},
        _STARS,
    ),
    Export(
        "Google Maps (Takeout)",
        "fivestarratingpublished",
        {
            "rating": "fivestarratingpublished",
            "text": "reviewtextpublished",
            "item": "googlemapsurl",
            "item_name": "locationname",
        },
        _STARS,
        personal=True,
        zero_is_unrated=True,
    ),
    Export(
        # Its "name" is the review's address in the API.
        "Google Business Profile",
        "starrating createtime",
        {"rating": "starrating", "item_name": ""},
        _STARS,
    ),
    Export(
        # Its "name" and "rating" are the place's.
        "Google Maps (Outscraper)",
        "authortitle reviewrating",
        {
            "rating": "reviewrating",
            "user": "authorid authortitle",
            "item_name": "name",
            "time": "reviewtimestamp reviewdatetimeutc",
        },
        _STARS,
        dates="month-first",
    ),
    Export(
        "Google Maps (Apify)",
        "stars publishedatdate",
        {
            "rating": "stars",
            "user": "reviewerid name",
            "item_name": "title",
            "text": "text",
            "time": "publishedatdate",
        },
        _STARS,
    ),
    Export("MovieLens films", "movieid title genres", {"item_name": "title"}),
    Export("X-Wines wines", "wineid winename type wineryname", {"style": "type"}),
    Export(
        "Wine Enthusiast (Kaggle)",
        "points description variety winery",
        {"rating": "points", "text": "description", "item_name": "title"},
        Scale(80.0, 100.0, 1.0),
    ),
    Export(
        # Its "score" is the site's weighted mean of the five marks.
        "BeerAdvocate (Kaggle, 2018)",
        "beerid username look smell taste feel overall score",
        {"rating": "overall"},
    ),
    Export(
        "the BeerAdvocate and RateBeer dumps",
        "reviewoverall beerbeerid",
        {"rating": "reviewoverall"},
        zero_is_unrated=True,
    ),
)

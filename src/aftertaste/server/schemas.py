"""What requests and responses hold, and how large a request may be."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

MAX_BODY_BYTES = 8 << 20
MAX_BATCH_ROWS = 5_000
MAX_TEXT_CHARACTERS = 100_000
MAX_RATINGS = 5_000
MAX_MENU_LINES = 1_000
MAX_RESULTS = 200
MAX_NAME_CHARACTERS = 1_000
VERSION_HEADER = "Aftertaste-Model"

Name = Annotated[str, Field(max_length=MAX_NAME_CHARACTERS)]
Id = Annotated[
    Name | Annotated[int, Field(ge=-(2**53), le=2**53)],
    Field(description='17 and "17" are the same id.'),
]
Number = Annotated[float, Field(ge=-1e15, le=1e15)]
Level = Annotated[float, Field(gt=0, lt=1, description="How often the interval holds the rating.")]
_WithProbabilities = Annotated[bool, Field(description="Add each rating class's chance.")]

_REVIEW = {"text": "Bright citrus and pine, but a thin finish."}


def _example(example: dict[str, Any]) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [example]})


class _StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Row(_StrictModel):
    """What is known of one review. Every field may be left out."""

    text: Annotated[str, Field(max_length=MAX_TEXT_CHARACTERS)] | None = None
    texts: Annotated[
        dict[Name, Annotated[str, Field(max_length=MAX_TEXT_CHARACTERS)] | None] | None,
        Field(max_length=10, description="Other text fields: headline, pros, cons, or the file's."),
    ] = None
    user: Id | None = None
    item: Id | None = None
    time: Annotated[Name | None, Field(description="A date, such as 2024-05-17.")] = None
    item_name: Name | None = None
    maker: Name | None = None
    style: Name | None = None
    abv: Number | None = None
    price: Number | None = None
    year: Annotated[int, Field(ge=0, le=2200)] | None = None
    aspects: Annotated[
        dict[Name, Number | None] | None,
        Field(max_length=200, description="Sub-ratings, under the names that /health lists."),
    ] = None
    features: Annotated[
        dict[Name, Number | Name | None] | None,
        Field(max_length=200, description="Extra columns, under the names that /health lists."),
    ] = None


class ExplainRequest(Row):
    model_config = _example(_REVIEW)

    level: Level = 0.9


class PredictRequest(ExplainRequest):
    probabilities: _WithProbabilities = False


class BatchRequest(_StrictModel):
    model_config = _example({"rows": [_REVIEW, {"text": "Flat and watery."}]})

    rows: Annotated[list[Row], Field(max_length=MAX_BATCH_ROWS, fail_fast=True)]
    level: Level = 0.9
    probabilities: _WithProbabilities = False


class Named(_StrictModel):
    """An item by its id, or by its name and maker."""

    item: Id | None = None
    item_name: Name | None = None
    maker: Name | None = None
    style: Name | None = None
    abv: Number | None = None
    price: Number | None = None
    year: Annotated[int, Field(ge=0, le=2200)] | None = None


class Rated(Named):
    rating: Annotated[Number | None, Field(description="On the model's scale; null if only tried.")]


_Ratings = Annotated[
    list[Rated] | None,
    Field(max_length=MAX_RATINGS, fail_fast=True, description="Anyone's own ratings."),
]


class TasteRequest(_StrictModel):
    model_config = _example({"user": "u17"})

    user: Annotated[Id | None, Field(description="A user whom the model knows.")] = None
    ratings: _Ratings = None


class RecommendRequest(TasteRequest):
    model_config = _example({"user": "u17", "n": 3})

    n: Annotated[
        int | None, Field(ge=1, le=MAX_RESULTS, description="How many: 10, or a whole menu.")
    ] = None
    candidates: Annotated[
        list[Name | Named] | None,
        Field(max_length=MAX_MENU_LINES, fail_fast=True, description="A menu's lines, to rank."),
    ] = None
    find: Annotated[Name | None, Field(description='Flavours: "smoky, not too sweet".')] = None
    like: Annotated[Id | None, Field(description="An item to stay close to.")] = None
    more: Annotated[Name | None, Field(description="Flavours to have more of.")] = None
    less: Annotated[Name | None, Field(description="Flavours to have less of.")] = None
    rank_by: Annotated[
        Literal["pick", "rating"] | None,
        Field(description='"rating", or "pick", which also weighs what they are likely to try.'),
    ] = None
    aspect: Annotated[Name | None, Field(description="Rank by this sub-rating.")] = None
    style: Annotated[Name | None, Field(description="Only items of this style.")] = None
    maker: Annotated[Name | None, Field(description="Only items from this maker.")] = None
    abv: Annotated[
        list[Number | None] | None,
        Field(min_length=2, max_length=2, description="Only this range. Either end may be null."),
    ] = None


class MatchRequest(_StrictModel):
    model_config = _example({"ratings": [{"item_name": "Harbor Works Porter", "rating": 4}]})

    ratings: _Ratings = None
    export: Annotated[
        str | None, Field(description="Or a file of them, such as Untappd's export, in Base64.")
    ] = None
    scale: Annotated[
        list[Number] | None,
        Field(
            min_length=2, max_length=2, description="The ends of their scale, if it is in doubt."
        ),
    ] = None


class Prediction(BaseModel):
    prediction: float
    low: float
    high: float
    evidence: str
    probabilities: dict[str, float] | None = None


class BatchResponse(BaseModel):
    predictions: list[Prediction]


class Item(BaseModel):
    """An item, with those of its facts that the model has."""

    item: Annotated[str | None, Field(description="Its id.")]
    item_name: str | None = None
    maker: str | None = None
    style: str | None = None
    abv: float | None = None
    price: float | None = None
    year: int | None = None


_Confidence = Annotated[
    float | None, Field(description="That this item is the one that was named.")
]
_Asked = Annotated[str | None, Field(description="The line or row as it was given.")]
_Notes = Annotated[list[str], Field(description="What was left out, or taken for something else.")]


class Recommended(Item):
    prediction: Annotated[float | None, Field(description="Null for a line that is set apart.")]
    reason: str
    flag: Annotated[
        str | None, Field(description="Any of: new user, new item, ambiguous, already rated.")
    ]
    asked: _Asked = None
    confidence: _Confidence = None
    your_rating: Annotated[float | None, Field(description="On a menu, their own rating.")] = None


class Similar(Item):
    similarity: float
    prediction: Annotated[float | None, Field(description="For anyone.")]
    flag: str | None


class Found(Item):
    ratings: Annotated[int, Field(description="How many it has.")]
    label: Annotated[str, Field(description="A name that tells it from the others listed.")]
    confidence: _Confidence = None


class Matched(Item):
    asked: _Asked = None
    rating: Annotated[float | None, Field(description="On the model's scale.")]
    confidence: _Confidence = None
    flag: Annotated[str | None, Field(description="new item or ambiguous, if unmatched.")] = None


class RecommendedItems(BaseModel):
    items: list[Recommended]
    notes: _Notes


class SimilarItems(BaseModel):
    items: list[Similar]


class FoundItems(BaseModel):
    items: list[Found]


class MatchedRatings(BaseModel):
    items: list[Matched]
    notes: _Notes


class Range(BaseModel):
    low: float
    high: float
    step: float | None


class Novelty(BaseModel):
    rows: Annotated[int, Field(description="The `predictions` with a text, a user or an item.")]
    share: Annotated[float | None, Field(description="Of those `rows`; null if there are none.")]
    training: Annotated[float | None, Field(description="Of training's rows, if it is known.")]


class Health(BaseModel):
    status: str
    model: Annotated[str, Field(description="The file's name.")]
    learner: str
    rows: int
    loaded: str
    version: Annotated[
        str, Field(description=f"Changes with the file. Answers have it in {VERSION_HEADER}.")
    ]
    evidence: list[str]
    scale: Range
    aspects: dict[str, Range]
    features: dict[str, str]
    recommends: bool
    flavours: Annotated[list[str], Field(description="The commonest; none if it has no profiles.")]
    sole_user: Annotated[str | None, Field(description="Set for a model of one person's ratings.")]
    synthetic: bool
    reload_error: Annotated[str | None, Field(description="Why a newer file was not taken up.")]
    predictions: Annotated[int, Field(description="Rows this worker predicted since `loaded`.")]
    novelty: Annotated[
        dict[str, Novelty], Field(description="For unfamiliar text, new user and new item.")
    ]


class Problem(BaseModel):
    error: str
    field: str | None = None


class NoSuchItem(Problem):
    suggestions: Annotated[list[Found], Field(description="The items that may be meant.")]

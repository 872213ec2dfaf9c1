"""What requests and responses hold, and how large a request may be."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

MAX_BODY_BYTES = 8 << 20
MAX_BATCH_ROWS = 5_000
MAX_TEXT_CHARACTERS = 100_000
MAX_RATINGS = 5_000
MAX_RESULTS = 200
MAX_NAME_CHARACTERS = 1_000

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


class Rated(_StrictModel):
    """An item by its id, or by its name and maker."""

    rating: Annotated[Number, Field(description="On the model's scale.")]
    item: Id | None = None
    item_name: Name | None = None
    maker: Name | None = None
    style: Name | None = None


class RecommendRequest(_StrictModel):
    model_config = _example({"user": "u17", "n": 3})

    user: Annotated[Id | None, Field(description="A user whom the model knows.")] = None
    ratings: Annotated[
        list[Rated] | None,
        Field(max_length=MAX_RATINGS, fail_fast=True, description="Or anyone's own ratings."),
    ] = None
    n: Annotated[int, Field(ge=1, le=MAX_RESULTS, description="How many to return.")] = 10
    rank_by: Annotated[
        Literal["pick", "rating"] | None,
        Field(description='"rating", or "pick", which also weighs what they are likely to try.'),
    ] = None
    aspect: Annotated[Name | None, Field(description="Rank by this sub-rating.")] = None
    style: Annotated[Name | None, Field(description="Only items of this style.")] = None
    maker: Annotated[Name | None, Field(description="Only items from this maker.")] = None


class Prediction(BaseModel):
    prediction: float
    low: float
    high: float
    evidence: str
    probabilities: dict[str, float] | None = None


class BatchResponse(BaseModel):
    predictions: list[Prediction]


class Item(BaseModel):
    """The facts that the model has of an item follow its id."""

    model_config = ConfigDict(extra="allow")

    item: str


class Items(BaseModel):
    items: list[Item]


class Range(BaseModel):
    low: float
    high: float
    step: float | None


class Health(BaseModel):
    status: str
    model: Annotated[str, Field(description="The file's name.")]
    learner: str
    rows: int
    loaded: str
    evidence: list[str]
    scale: Range
    aspects: dict[str, Range]
    features: dict[str, str]
    recommends: bool
    synthetic: bool
    reload_error: Annotated[str | None, Field(description="Why a newer file was not taken up.")]


class Problem(BaseModel):
    error: str
    field: str | None = None

"""How a pretrained encoder is meant to be used. This module needs no PyTorch."""

from dataclasses import dataclass

from aftertaste._core.serialization import State

MAX_TOKENS = 256
POOLINGS = ("mean", "cls", "lasttoken")


@dataclass(frozen=True)
class EncoderUsage(State, tag="encoder_usage"):
    prefix: str = ""
    """Goes in front of every text, as it did when the encoder was trained."""
    pooling: str = "mean"
    """How the word pieces' vectors become the text's, as Sentence Transformers names it."""
    max_tokens: int = MAX_TOKENS
    multilingual: bool = False

    def __post_init__(self) -> None:
        self.require(self.pooling in POOLINGS, "a known pooling")
        self.require(self.max_tokens >= 2, "room for a text")

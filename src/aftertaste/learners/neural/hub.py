"""Loading an encoder from the Hugging Face Hub or a folder, and finding how to use it."""

import json
import re
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.utils import cached_file

from aftertaste._core.caller import option
from aftertaste._core.progress import log
from aftertaste.errors import OptionError
from aftertaste.learners.neural.encoder_usage import MAX_TOKENS, POOLINGS, EncoderUsage

_FEWEST_TOKENS = 32
_FEWEST_PIECES, _MULTILINGUAL_PIECES = 20, 100_000
"""Of a vocabulary. A folder without its tokenizer's files gives one of a few special pieces."""
_POOLING_FLAGS = {"cls_token": "cls", "mean_tokens": "mean", "mean_sqrt_len_tokens": "mean"}


def load_encoder(name: str, prefix: str | None) -> tuple[Any, Any, EncoderUsage]:
    """The network, its tokenizer and their usage. Code that comes with them is never run.

    Parameters
    ----------
    name
        A name on the Hub, or a folder.
    prefix
        None for the one that the encoder is known to need.

    Raises
    ------
    OptionError
        If it cannot be loaded, or cannot encode a review.
    """
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        if config.is_encoder_decoder:
            raise ValueError(f"{config.model_type} is a sequence-to-sequence model.")
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        if len(tokenizer) < _FEWEST_PIECES or not tokenizer.is_fast:
            raise ValueError("it has no tokenizer.json.")
        usage = EncoderUsage(
            _prefix(name) if prefix is None else prefix,
            _pooling(name),
            _context(config, tokenizer),
            len(tokenizer) >= _MULTILINGUAL_PIECES,
        )
        network = transformers.AutoModel.from_pretrained(name, trust_remote_code=False).float()
        _try_out(network, len(tokenizer), usage.max_tokens)
    except Exception as error:  # Each architecture and file format fails in its own way.
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise OptionError(
            f"Cannot load the encoder {name!r}: {reason} "
            "Give a text encoder such as BERT, by Hugging Face name or folder: "
            f"{option('settings', {'encoder': 'NAME'})}."
        ) from error
    if usage.max_tokens < MAX_TOKENS:
        log.info(f"This encoder reads only {usage.max_tokens} word pieces of each review.")
    return network, tokenizer.backend_tokenizer, usage


def _context(config: Any, tokenizer: Any) -> int:
    # RoBERTa and its kin number positions from 2.
    positions = getattr(config, "max_position_embeddings", 0) - 2
    context = int(min(MAX_TOKENS, tokenizer.model_max_length, *[positions] * (positions > 0)))
    if context < _FEWEST_TOKENS:
        raise ValueError(f"it reads only {context} word pieces, and a review needs more.")
    return context


def _try_out(network: Any, pieces: int, length: int) -> None:
    """Fail now, if it will not take the longest text as `Transformer` gives it."""
    with torch.no_grad():
        vectors = network.get_input_embeddings()(torch.full((1, length), pieces - 1))
        output = network(inputs_embeds=vectors, attention_mask=torch.ones(1, length).long())
    if output.last_hidden_state.shape != (1, length, network.config.hidden_size):
        raise ValueError("it does not give a vector for each word piece.")


def _prefix(name: str) -> str:
    settings = _settings(name, "config_sentence_transformers.json")
    prompts = {key.lower(): value for key, value in (settings.get("prompts") or {}).items()}
    default = (settings.get("default_prompt_name") or "").lower()
    # The E5 family states its prefix in its model cards only.
    is_e5 = re.search(r"(?<![a-z0-9])e5(?![a-z0-9])", name.lower())
    return str(prompts.get("classification") or prompts.get(default) or "query: " * bool(is_e5))


def _pooling(name: str) -> str:
    settings = _settings(name, "1_Pooling/config.json")
    flags = [key.removeprefix("pooling_mode_") for key, on in settings.items() if on is True]
    modes = [_POOLING_FLAGS.get(flag, flag) for flag in flags if flag != "include_prompt"]
    pooling = str(settings.get("pooling_mode") or "+".join(modes) or "mean")
    if pooling not in POOLINGS:
        raise ValueError(f"its pooling is {pooling}, and not one of {', '.join(POOLINGS)}.")
    return pooling


def _settings(name: str, file: str) -> dict[str, Any]:
    """One of Sentence Transformers' files, which most encoders lack."""
    try:
        path = cached_file(name, file)
    except OSError:
        return {}
    return dict(json.loads(Path(path).read_bytes())) if path else {}

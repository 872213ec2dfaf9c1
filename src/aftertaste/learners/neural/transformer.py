"""Fine-tuning a Hugging Face encoder (Devlin and others, 2019) to predict a standardised rating.

prediction = w·mean(token vectors) + b, trained on the squared error with AdamW.
"""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
import transformers
from llvmlite.binding import get_host_cpu_features
from tokenizers import Tokenizer

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.progress import track
from aftertaste.errors import OptionError
from aftertaste.parallel import thread_count

_MAX_TOKENS = 256
_BATCH = 16
_RATE, _HEAD_RATE = 1e-4, 1e-3
_INTEGRATION_STEPS = 8


class Transformer:
    def __init__(self, encoder: Any, tokenizer: Any) -> None:
        head = torch.nn.Linear(encoder.config.hidden_size, 1)
        for parameter in head.parameters():
            torch.nn.init.zeros_(parameter)
        self._device = torch.device("cpu")
        if torch.accelerator.is_available():
            self._device = torch.accelerator.current_accelerator()
        self._net = torch.nn.ModuleDict({"encoder": encoder, "head": head})
        self._net.float().to(self._device).eval()
        self._tokenizer = tokenizer
        tokenizer.no_padding()
        tokenizer.no_truncation()
        torch.set_num_threads(thread_count())

    @classmethod
    def pretrained(cls, name: str) -> "Transformer":
        transformers.logging.disable_progress_bar()
        transformers.logging.set_verbosity_error()
        try:
            encoder = transformers.AutoModel.from_pretrained(name, trust_remote_code=False)
            tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise OptionError(
                f"Cannot load the encoder {name!r}: {str(error).splitlines()[0]} "
                "Give a Hugging Face name or a folder with --set encoder=NAME."
            ) from error
        return cls(encoder, tokenizer.backend_tokenizer)

    @classmethod
    def restore(cls, config: str, tokenizer: str, weights: dict[str, Floats]) -> "Transformer":
        settings = transformers.AutoConfig.for_model(**json.loads(config))
        encoder = transformers.AutoModel.from_config(settings, trust_remote_code=False)
        restored = cls(encoder, Tokenizer.from_str(tokenizer))
        restored._net.load_state_dict({name: torch.tensor(w) for name, w in weights.items()})
        return restored

    def export(self) -> tuple[str, str, dict[str, Floats]]:
        state = self._net.state_dict()
        weights = {
            n: (w.half() if w.is_floating_point() else w).cpu().numpy() for n, w in state.items()
        }
        return self._net["encoder"].config.to_json_string(), self._tokenizer.to_str(), weights

    def averaged_with(self, other: "Transformer") -> "Transformer":
        with torch.no_grad():
            for ours, theirs in zip(self._net.parameters(), other._net.parameters(), strict=True):
                ours.lerp_(theirs, 0.5)
        return self

    def fine_tune(
        self, texts: list[str], target: Floats, epochs: int, seed: int, gently: bool = False
    ) -> None:
        torch.manual_seed(seed)
        encodings, random = self._encode(texts), np.random.default_rng(seed)
        batches = [b for _ in range(epochs) for b in _batches(encodings, _BATCH, random)]
        rates = {"encoder": _RATE, "head": _HEAD_RATE}
        groups = [
            {"params": self._net[n].parameters(), "lr": r / (1 + gently)} for n, r in rates.items()
        ]
        optimiser = torch.optim.AdamW(groups, fused=True)
        schedule = transformers.get_linear_schedule_with_warmup(
            optimiser, len(batches) // 10, len(batches)
        )
        use_bfloat16 = self._has_fast_bfloat16()
        self._net.train()
        for rows in track(batches, "Fine-tuning the encoder", len(batches)):
            with torch.autocast(self._device.type, torch.bfloat16, enabled=use_bfloat16):
                predicted = self._forward(*self._padded(encodings, rows))
            truth = torch.tensor(target[rows], dtype=torch.float32, device=self._device)
            torch.nn.functional.mse_loss(predicted.float(), truth).backward()
            torch.nn.utils.clip_grad_norm_(self._net.parameters(), 1.0)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
        self._net.eval()

    def predict(self, texts: list[str]) -> Floats:
        encodings, predictions = self._encode(texts), np.zeros(len(texts), np.float32)
        with torch.inference_mode():
            for rows in _batches(encodings, 64, np.random.default_rng(0)):
                predictions[rows] = self._forward(*self._padded(encodings, rows)).cpu().numpy()
        return predictions

    def attribute(self, text: str) -> tuple[Ints, Floats]:
        """Integrated gradients from blank word vectors: each piece's start and contribution."""
        encoding = self._tokenizer.encode(text)
        vectors, mask = self._padded([_shortened(encoding.ids)], np.zeros(_INTEGRATION_STEPS, int))
        is_word = 1 - torch.tensor(_shortened(encoding.special_tokens_mask), device=self._device)
        words = vectors.detach() * is_word[:, None]
        faded = torch.arange(0.5, _INTEGRATION_STEPS, device=self._device) / _INTEGRATION_STEPS
        path = (vectors.detach() - faded[:, None, None] * words).requires_grad_()
        (gradient,) = torch.autograd.grad(self._forward(path, mask).sum(), path)
        contributions = (gradient * words).sum(dim=2).mean(dim=0).cpu().numpy()
        return np.array([start for start, _ in _shortened(encoding.offsets)]), contributions

    def _encode(self, texts: list[str]) -> list[list[int]]:
        return [_shortened(encoding.ids) for encoding in self._tokenizer.encode_batch_fast(texts)]

    def _padded(self, encodings: list[list[int]], rows: Ints) -> tuple[Any, Any]:
        """Word vectors, and the mask of those that are not padding."""
        ids = [torch.tensor(encodings[row] or [0]) for row in rows]
        padded = torch.nn.utils.rnn.pad_sequence(ids, True, -1).to(self._device)
        embed = self._net["encoder"].get_input_embeddings()
        return embed(padded.clamp(min=0)), (padded >= 0).long()

    def _forward(self, vectors: Any, mask: Any) -> Any:
        hidden = self._net["encoder"](inputs_embeds=vectors, attention_mask=mask).last_hidden_state
        pooled = (hidden * mask[:, :, None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)
        return self._net["head"](pooled)[:, 0]

    def _has_fast_bfloat16(self) -> bool:
        if self._device.type == "cuda":
            return bool(torch.cuda.is_bf16_supported(including_emulation=False))
        # Older releases of PyTorch have no public way to ask.
        return self._device.type == "cpu" and bool(get_host_cpu_features().get("avx512bf16"))


def _shortened(pieces: list[Any]) -> list[Any]:
    """A long review keeps its opening and its close, where the verdict tends to be."""
    if len(pieces) <= _MAX_TOKENS:
        return pieces
    return pieces[: _MAX_TOKENS // 2] + pieces[-_MAX_TOKENS // 2 :]


def _batches(encodings: list[list[int]], size: int, random: np.random.Generator) -> Iterator[Ints]:
    """Texts of about the same length go together, so that little work is spent on padding."""
    lengths = np.array([len(ids) for ids in encodings]) * random.uniform(0.85, 1.15, len(encodings))
    order = np.argsort(lengths)
    for start in random.permutation(np.arange(0, len(order), size)):
        yield order[start : start + size]

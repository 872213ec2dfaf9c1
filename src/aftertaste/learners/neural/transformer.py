"""A Hugging Face encoder (Devlin and others, 2019): its vectors as they are, or fine-tuning it.

Fine-tuned, prediction = w·pooled(token vectors) + b, trained on the squared error with AdamW.
"""

import json
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.progress import track
from aftertaste.learners.neural.encoder_usage import EncoderUsage
from aftertaste.learners.neural.hub import load_encoder
from aftertaste.learners.neural.precision import has_fast_bfloat16, quantized
from aftertaste.parallel import parallel_map, thread_count

_BATCH = 16
_CPU_TOKENS, _GPU_TOKENS = 2048, 32_768
"""In a batch that is only read. On a CPU, a larger one falls out of the cache."""
_RATE, _HEAD_RATE = 1e-4, 1e-3
_INTEGRATION_STEPS = 8


class Transformer:
    def __init__(self, encoder: Any, tokenizer: Any, usage: EncoderUsage) -> None:
        head = torch.nn.Linear(encoder.config.hidden_size, 1)
        for parameter in head.parameters():
            torch.nn.init.zeros_(parameter)
        self._device = torch.device("cpu")
        if torch.accelerator.is_available():
            self._device = torch.accelerator.current_accelerator()
        self._net = torch.nn.ModuleDict({"encoder": encoder, "head": head})
        self._net.float().to(self._device).eval()
        self._tokenizer, self._usage = tokenizer, usage
        tokenizer.no_padding()
        tokenizer.no_truncation()
        torch.set_num_threads(thread_count())

    @classmethod
    def pretrained(cls, name: str, prefix: str | None) -> "Transformer":
        encoder, tokenizer, usage = load_encoder(name, prefix)
        # Rounded as `export` will, so that a model predicts the same before and after saving.
        for parameter in encoder.parameters():
            parameter.data.copy_(parameter.data.half())
        return cls(encoder, tokenizer, usage)

    @classmethod
    def restore(
        cls, config: str, tokenizer: str, weights: dict[str, Floats], usage: EncoderUsage
    ) -> "Transformer":
        settings = transformers.AutoConfig.for_model(**json.loads(config))
        encoder = transformers.AutoModel.from_config(settings, trust_remote_code=False)
        restored = cls(encoder, Tokenizer.from_str(tokenizer), usage)
        restored._net.load_state_dict({name: torch.tensor(w) for name, w in weights.items()})
        return restored

    def export(self) -> tuple[str, str, dict[str, Floats], EncoderUsage]:
        state = self._net.state_dict()
        weights = {
            n: (w.half() if w.is_floating_point() else w).cpu().numpy() for n, w in state.items()
        }
        config = self._net["encoder"].config.to_json_string()
        return config, self._tokenizer.to_str(), weights, self._usage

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
        encoder, use_bfloat16 = self._net["encoder"], has_fast_bfloat16(self._device)
        self._net.train()
        for rows in track(batches, "Fine-tuning the encoder", len(batches)):
            with torch.autocast(self._device.type, torch.bfloat16, enabled=use_bfloat16):
                pooled = self._pool(encoder, *self._padded(encoder, encodings, rows))
                predicted = self._net["head"](pooled)[:, 0]
            truth = torch.tensor(target[rows], dtype=torch.float32, device=self._device)
            torch.nn.functional.mse_loss(predicted.float(), truth).backward()
            torch.nn.utils.clip_grad_norm_(self._net.parameters(), 1.0)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
        self._net.eval()

    def predict(self, texts: list[str]) -> Floats:
        """With the fine-tuned head."""
        with torch.inference_mode():
            pooled = self._pool_all(self._net["encoder"], texts).to(self._device)
            return np.asarray(self._net["head"](pooled)[:, 0].cpu().numpy())

    def embed(self, texts: list[str]) -> Floats:
        """A unit vector for each text, from the encoder as it was when this was first called."""
        encoder = self._quantized
        with torch.inference_mode():
            return np.asarray(torch.nn.functional.normalize(self._pool_all(encoder, texts)).numpy())

    def attribute(self, text: str, readout: Floats | None = None) -> tuple[Ints, Floats]:
        """Each piece's last character and its contribution: integrated gradients from blank words.

        They are those of `predict`, or else of the product of `embed` with `readout`.
        """
        encoding, skipped = (
            self._tokenizer.encode(self._usage.prefix + text),
            len(self._usage.prefix),
        )
        ends = np.array([end - skipped for _, end in self._shortened(encoding.offsets)], int)
        is_word = (ends > 0) & ~np.array(self._shortened(encoding.special_tokens_mask), bool)
        if not is_word.any():
            return ends[is_word], np.zeros(0)
        copies = np.zeros(_INTEGRATION_STEPS, int)
        vectors, mask = self._padded(self._net["encoder"], [self._shortened(encoding.ids)], copies)
        words = vectors.detach() * torch.tensor(is_word, device=self._device)[:, None]
        faded = torch.arange(0.5, _INTEGRATION_STEPS, device=self._device) / _INTEGRATION_STEPS
        path = (vectors.detach() - faded[:, None, None] * words).requires_grad_()
        pooled = self._pool(self._net["encoder"], path, mask)
        if readout is None:
            outputs = self._net["head"](pooled)
        else:
            outputs = torch.nn.functional.normalize(pooled) @ pooled.new_tensor(readout)
        (gradient,) = torch.autograd.grad(outputs.sum(), path)
        contributions = (gradient * words).sum(dim=2).mean(dim=0).cpu().numpy()
        return ends[is_word] - 1, contributions[is_word]

    @cached_property
    def _quantized(self) -> Any:
        return quantized(self._net["encoder"], self._device)

    def _pool_all(self, encoder: Any, texts: list[str]) -> Any:
        """On the CPU. Texts go by length, the longest first, so that little is spent on padding."""
        encodings, pooled = self._encode(texts), torch.zeros(len(texts), encoder.config.hidden_size)
        order, batches = np.argsort([-len(ids) for ids in encodings], kind="stable"), []
        budget = _CPU_TOKENS if self._device.type == "cpu" else _GPU_TOKENS
        while len(order):
            size = budget // max(len(encodings[order[0]]), 1)
            batches.append(order[:size])
            order = order[size:]

        @torch.inference_mode()  # type: ignore[untyped-decorator, unused-ignore]
        def pool(rows: Ints) -> Any:
            # A batch to each thread. PyTorch's own threads spin while they wait for one another,
            # which takes several times as long on a busy machine.
            torch.set_num_threads(1)
            return self._pool(encoder, *self._padded(encoder, encodings, rows)).cpu()

        results = parallel_map(pool, batches) if self._device.type == "cpu" else map(pool, batches)
        if len(batches) > 1:
            results = track(results, "Encoding the texts", len(batches))
        for rows, vectors in zip(batches, results, strict=True):
            pooled[rows] = vectors
        torch.set_num_threads(thread_count())
        return pooled

    def _encode(self, texts: list[str]) -> list[list[int]]:
        encodings = self._tokenizer.encode_batch_fast([self._usage.prefix + t for t in texts])
        return [self._shortened(encoding.ids) for encoding in encodings]

    def _shortened(self, pieces: list[Any]) -> list[Any]:
        """A long review keeps its opening and its close, where the verdict tends to be."""
        half = self._usage.max_tokens // 2
        return pieces if len(pieces) <= 2 * half else pieces[:half] + pieces[-half:]

    def _padded(self, encoder: Any, encodings: list[list[int]], rows: Ints) -> tuple[Any, Any]:
        """Word vectors, and the mask of those that are not padding."""
        ids = [torch.tensor(encodings[row] or [0]) for row in rows]
        padded = torch.nn.utils.rnn.pad_sequence(ids, True, -1).to(self._device)
        return encoder.get_input_embeddings()(padded.clamp(min=0)), (padded >= 0).long()

    def _pool(self, encoder: Any, vectors: Any, mask: Any) -> Any:
        hidden = encoder(inputs_embeds=vectors, attention_mask=mask).last_hidden_state.float()
        if self._usage.pooling == "mean":
            return (hidden * mask[:, :, None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)
        places = mask.sum(dim=1) - 1 if self._usage.pooling == "lasttoken" else 0
        return hidden[torch.arange(len(hidden), device=self._device), places]


def _batches(encodings: list[list[int]], size: int, random: np.random.Generator) -> Iterator[Ints]:
    """Texts of about the same length go together, so that little work is spent on padding."""
    lengths = np.array([len(ids) for ids in encodings]) * random.uniform(0.85, 1.15, len(encodings))
    order = np.argsort(lengths)
    for start in random.permutation(np.arange(0, len(order), size)):
        yield order[start : start + size]

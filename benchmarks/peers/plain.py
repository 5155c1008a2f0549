"""What the plain captioners share, and their loop: fp32, padded, a clip for each caption."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from components.training.config import TrainConfig

PAD, START, END = 0, 1, 2
CAPTIONS_PER_STEP = 64
Row = tuple[int, Tensor]  # a clip's number, and one caption's tokens


def cross_entropy(logits: Tensor, tokens: Tensor, smoothing: float = 0.0) -> Tensor:
    targets = tokens[:, 1:].flatten()
    return nn.functional.cross_entropy(
        logits.flatten(0, 1), targets, ignore_index=PAD, label_smoothing=smoothing
    )


class Attention(nn.Module):
    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.key, self.query = nn.Linear(width, inner), nn.Linear(width, inner)
        self.score = nn.Linear(inner, 1)

    def forward(self, hidden: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        scores = self.score(torch.tanh(keys + self.query(hidden)[:, None]))
        return (scores.softmax(1).transpose(1, 2) @ values).squeeze(1)


class PlainLoop:
    """The model's `loss` takes each stream's features, and the tokens."""

    def __init__(self, model: nn.Module, streams: list[Tensor], config: TrainConfig) -> None:
        self._model, self._streams, self._config = model, streams, config
        kinds = {"adam": torch.optim.AdamW, "adadelta": torch.optim.Adadelta}
        self._optimizer = kinds.get(config.optimizer, torch.optim.SGD)(
            model.parameters(), config.learning_rate, weight_decay=config.weight_decay
        )

    def run(self, steps: Iterable[list[Row]], rates: Iterable[float]) -> float:
        """The last loss."""
        self._model.train()
        for rows, rate in zip(steps, rates, strict=False):
            clips, captions = map(list, zip(*rows, strict=True))
            tokens = pad_sequence(captions, batch_first=True).to(self._streams[0].device)
            loss = self._model.loss([stream[clips] for stream in self._streams], tokens)
            self._optimizer.param_groups[0]["lr"] = rate
            self._optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(self._model.parameters(), self._config.clip_norm)
            self._optimizer.step()
        return loss.item()

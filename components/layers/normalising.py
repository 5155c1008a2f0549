"""Layers that several captioners share."""

import torch
from torch import Tensor, nn

from components.data.batch import Steps

_STEPS_PER_CHUNK = 4096


class Standardise(nn.Module):
    """Centres each stream on the training set's mean, and scales it to unit variance overall."""

    def __init__(self, widths: dict[str, int]) -> None:
        super().__init__()
        self._widths = widths
        # A model that learned from features without timestamps must never see any.
        self.keeps_seconds = False
        self.mean = nn.Buffer(torch.zeros(sum(widths.values())))
        self.scale = nn.Buffer(torch.ones(len(widths)))

    def fit(self, streams: dict[str, Tensor]) -> None:
        """Takes all the (steps, width) of each stream, which may be mapped from disk."""
        for name, mean, scale in self._by_stream():
            chunks, steps = streams[name].split(_STEPS_PER_CHUNK), len(streams[name])
            if not steps:
                continue
            centre = torch.stack([chunk.double().sum(0) for chunk in chunks]).sum(0) / steps
            squares = sum(float((chunk - centre).square().sum()) for chunk in chunks)
            mean.copy_(centre)
            # One scale per stream: a dimension that is nearly constant must not be blown up.
            scale.fill_((squares / streams[name].numel()) ** 0.5 or 1.0)

    def forward(self, streams: dict[str, Steps]) -> dict[str, Steps]:
        return {
            name: Steps(
                (streams[name].values - mean) / scale,
                streams[name].lengths,
                streams[name].seconds if self.keeps_seconds else None,
            )
            for name, mean, scale in self._by_stream()
        }

    def _by_stream(self) -> list[tuple[str, Tensor, Tensor]]:
        means = self.mean.split(list(self._widths.values()))
        return list(zip(self._widths, means, self.scale, strict=True))


class RowBatchNorm(nn.BatchNorm1d):
    """Batch norm over (rows, width) that also takes a lone row, which has no variance."""

    def forward(self, rows: Tensor) -> Tensor:
        if len(rows) > 1:
            return super().forward(rows)
        return nn.functional.batch_norm(
            rows, self.running_mean, self.running_var, self.weight, self.bias, eps=self.eps
        )

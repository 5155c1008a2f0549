"""Layers that several captioners share."""

import torch
from torch import Tensor, nn

from components.models.batch import Steps

_STEPS_PER_CHUNK = 4096


class Standardise(nn.Module):
    """Centres each stream on the training set's mean, and scales it to unit variance overall."""

    def __init__(self, widths: dict[str, int]) -> None:
        super().__init__()
        self._widths = widths
        self.mean = nn.Buffer(torch.zeros(sum(widths.values())))
        self.scale = nn.Buffer(torch.ones(len(widths)))

    def fit(self, streams: dict[str, Tensor]) -> None:
        """streams: all the (steps, width) of each, which may be mapped from disk."""
        for name, mean, scale in self._by_stream():
            chunks, steps = streams[name].split(_STEPS_PER_CHUNK), len(streams[name])
            centre = torch.stack([chunk.double().sum(0) for chunk in chunks]).sum(0) / steps
            squares = sum(float((chunk - centre).square().sum()) for chunk in chunks)
            mean.copy_(centre)
            # One scale per stream: a dimension that is nearly constant must not be blown up.
            scale.fill_((squares / streams[name].numel()) ** 0.5 or 1.0)

    def forward(self, streams: dict[str, Steps]) -> dict[str, Steps]:
        return {
            name: Steps((streams[name].values - mean) / scale, streams[name].lengths)
            for name, mean, scale in self._by_stream()
        }

    def _by_stream(self) -> list[tuple[str, Tensor, Tensor]]:
        means = self.mean.split(list(self._widths.values()))
        return list(zip(self._widths, means, self.scale, strict=True))


def join_streams(streams: dict[str, Steps]) -> Steps:
    """Side by side, with each clip's shorter streams stretched evenly over its longest."""
    if len(streams) == 1:
        return next(iter(streams.values()))
    lengths = torch.stack([stream.lengths for stream in streams.values()]).amax(0)
    middles = (2 * torch.arange(int(lengths.max())) + 1)[None]
    parts = []
    for values, own in streams.values():
        nearest = (middles * own[:, None] // (2 * lengths[:, None])).minimum(own[:, None] - 1)
        parts.append(values.take_along_dim(nearest[..., None].to(values.device), dim=1))
    return Steps(torch.cat(parts, dim=-1), lengths)


class RowBatchNorm(nn.BatchNorm1d):
    """Batch norm over (rows, width) that also takes a lone row, which has no variance."""

    def forward(self, rows: Tensor) -> Tensor:
        if len(rows) > 1:
            return super().forward(rows)
        return nn.functional.batch_norm(
            rows, self.running_mean, self.running_var, self.weight, self.bias, eps=self.eps
        )

"""Lining up streams of different rates."""

import torch
from torch import Tensor

from components.data.batch import Steps
from components.data.feature_set import role_of


def join_streams(streams: dict[str, Steps]) -> Steps:
    """Puts the streams side by side, on one run of steps. Where a clip lacks one, it is zero.

    Every clip gets at least one step.
    """
    joined = _joined(streams)
    return joined._replace(lengths=joined.lengths.clamp(min=1))


def join_roles(streams: dict[str, Steps]) -> dict[str, Steps]:
    """Only the networks of one role are joined, and a clip that lacks a role still lacks it."""
    roles: dict[str, dict[str, Steps]] = {}
    for name, steps in streams.items():
        roles.setdefault(role_of(name), {})[name] = steps
    return {role: _joined(members) for role, members in roles.items()}


def mean_over_steps(steps: Steps) -> Tensor:
    """Returns the mean of each clip's real steps, (clips, width)."""
    mask = steps.mask()[..., None]
    return (steps.values * mask).sum(1) / mask.sum(1).clamp(min=1)


def places_in_clip(streams: dict[str, Steps]) -> dict[str, Tensor]:
    """Returns each step's time as a share of its clip's length, (clips, steps)."""
    times = {name: s.seconds for name, s in streams.items() if s.seconds is not None}
    if len(times) < len(streams):
        return {name: _evenly_placed(steps) for name, steps in streams.items()}
    real = [seconds * streams[name].mask() for name, seconds in times.items()]
    # Steps that are the middles of equal parts end as far before the clip's end as they start.
    length = torch.stack([seconds[:, 0] + seconds.amax(1) for seconds in real]).amax(0)
    return {name: seconds / length[:, None].clamp(min=1e-3) for name, seconds in times.items()}


def _evenly_placed(steps: Steps) -> Tensor:
    middles = torch.arange(steps.values.shape[1]) + 0.5
    places = middles / steps.lengths[:, None].clamp(min=1)
    return places.to(steps.values.device, non_blocking=True)


def _joined(streams: dict[str, Steps]) -> Steps:
    if len(streams) == 1:
        [only] = streams.values()
        return only._replace(values=only.values * only.mask()[..., None])
    timed = all(steps.seconds is not None for steps in streams.values())
    return _by_time(streams) if timed else _stretched(streams)


def _stretched(streams: dict[str, Steps]) -> Steps:
    """Without timestamps: each clip's shorter streams are spread evenly over its longest."""
    lengths = torch.stack([stream.lengths for stream in streams.values()]).amax(0)
    middles = (2 * torch.arange(max(1, int(lengths.max()))) + 1)[None]
    parts = []
    for values, steps_of_clip, _ in streams.values():
        nearest = middles * steps_of_clip[:, None] // (2 * lengths[:, None]).clamp(min=1)
        nearest = (
            nearest.minimum(steps_of_clip[:, None] - 1).clamp(min=0)[..., None].to(values.device)
        )
        present = (steps_of_clip > 0).to(values.device)[:, None, None]
        parts.append(values.take_along_dim(nearest, dim=1) * present)
    return Steps(torch.cat(parts, dim=-1), lengths)


def _by_time(streams: dict[str, Steps]) -> Steps:
    """Each frame takes the mean of the steps nearer to it than to another, else the nearest one."""
    frames, parts = _timeline(streams), []
    for steps in streams.values():
        gaps = (frames.values - _seconds(steps)[:, None]).abs()  # (clips, frames, steps)
        real = frames.mask()[..., None] & steps.mask()[:, None]
        gaps = gaps.where(real, torch.inf)
        owned = gaps == gaps.amin(1, keepdim=True)
        nearest = gaps == gaps.amin(2, keepdim=True)
        taken = real & torch.where((owned & real).any(2, keepdim=True), owned, nearest)
        parts.append(taken / taken.sum(2, keepdim=True).clamp(min=1) @ steps.values)
    return Steps(torch.cat(parts, dim=-1), frames.lengths, frames.values[..., 0])


def _timeline(streams: dict[str, Steps]) -> Steps:
    """As values, the times of the image stream, or else of the first that each clip has."""
    ranked = [streams[name] for name in sorted(streams, key=lambda name: role_of(name) != "image")]
    lengths = torch.stack([steps.lengths for steps in ranked])
    first, clips = (lengths > 0).int().argmax(0), torch.arange(lengths.shape[1])
    times = torch.nn.utils.rnn.pad_sequence([_seconds(steps).T for steps in ranked])
    lengths = lengths[first, clips]
    return Steps(times[: max(1, int(lengths.max())), first, clips].T[..., None], lengths)


def _seconds(steps: Steps) -> Tensor:
    assert steps.seconds is not None
    return steps.seconds

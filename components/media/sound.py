"""A video's sound, as mono chunks at one rate, in bounded memory."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from numpy.typing import NDArray

from components.base.errors import VideoError
from components.data.span import Span
from components.media.container import is_seekable, opened, packets

_SILENT_PEAK = 1e-4  # −80 dB: a codec's rounding, and not a quiet room
_RUN_UP_SECONDS = 2.0  # before a segment, for a seek that lands late

Samples = NDArray[np.float32]


class SoundChunk(NamedTuple):
    seconds: float  # of its start, from the video's first frame
    samples: Samples


def read_sound(
    path: Path, rate: int, chunk_samples: int, most_chunks: int, span: Span | None = None
) -> list[SoundChunk]:
    """Returns no chunks for a missing or silent track, and evenly spaced ones of a long track."""
    kept: list[SoundChunk] = []
    stride, audible = (
        1,
        (c for c in _chunks(path, rate, chunk_samples, span) if _is_audible(c.samples)),
    )
    for number, chunk in enumerate(audible):
        if number % stride == 0:
            kept.append(chunk)
        if len(kept) > most_chunks:
            kept, stride = kept[::2], 2 * stride
    return kept


def _is_audible(samples: Samples) -> bool:
    return bool(np.abs(samples).max(initial=0) > _SILENT_PEAK)


def _chunks(path: Path, rate: int, size: int, span: Span | None) -> Iterator[SoundChunk]:
    with opened(path) as (container, video):
        track = container.streams.best("audio")
        if track is None:
            return
        origin = float((video.start_time or 0) * (video.time_base or 0))
        wanted = packets(container, track)
        if span and span.start > _RUN_UP_SECONDS and is_seekable(path, container):
            wanted = _packets_from(container, track, origin + span.start - _RUN_UP_SECONDS)
        frames = _frames(wanted, track, path)
        if (first := next(frames, None)) is None:
            return
        seconds = 0.0 if first.time is None else first.time - origin
        heard = _resampled(itertools.chain([first], frames), rate)
        if span:
            heard = _between(heard, *((edge - seconds) * rate for edge in span))
            seconds = max(0.0, seconds - span.start)
        parts, waiting = [], 0
        for samples in heard:
            parts.append(samples)
            waiting += len(samples)
            while waiting >= size:
                whole = np.concatenate(parts)
                yield SoundChunk(seconds, whole[:size])
                parts, waiting, seconds = [whole[size:]], waiting - size, seconds + size / rate
        if waiting:
            yield SoundChunk(seconds, np.concatenate(parts))


def _between(parts: Iterator[Samples], first: float, last: float) -> Iterator[Samples]:
    passed = 0
    for samples in parts:
        if passed >= last:
            return
        yield samples[max(0, round(first - passed)) : round(min(last - passed, len(samples)))]
        passed += len(samples)


def _packets_from(container: Any, track: Any, seconds: float) -> Iterator[Any]:
    """A seek by the pictures goes back to a keyframe, which may be the video's only one."""
    ticks = int(seconds / track.time_base)
    if "mp4" in container.format.name:  # whose index covers the sound too
        for other in container.streams:
            other.discard = other.discard if other is track else av.stream.Discard.all
        container.seek(ticks, stream=track)
    else:
        container.seek(int(seconds * av.time_base))
    found = packets(container, track)
    return itertools.dropwhile(
        lambda packet: packet and packet.pts is not None and packet.pts < ticks, found
    )


def _frames(wanted: Iterator[Any], track: Any, path: Path) -> Iterator[av.AudioFrame]:
    """A few packets that don't decode are usual where a track was cut, as MP3's first often is."""
    decoded, damaged = 0, 0
    for packet in wanted if track.codec_context else ():
        try:
            frames = track.decode(packet)
        except av.FFmpegError:
            damaged += 1
            continue
        decoded += len(frames)
        yield from frames
    if not track.codec_context or damaged > max(2, decoded // 10):
        raise VideoError(
            f"{path}: its sound doesn't decode. Replace the file, or remove the track."
        )


def _resampled(frames: Iterator[av.AudioFrame], rate: int) -> Iterator[Samples]:
    # Broadcasts switch between stereo and surround, and a resampler takes only one form.
    for _, alike in itertools.groupby(frames, lambda f: (f.format.name, f.layout.name, f.rate)):
        resampler = av.AudioResampler("flt", "mono", rate)
        for frame in itertools.chain(alike, [None]):
            for mono in resampler.resample(frame):
                yield np.nan_to_num(mono.to_ndarray()[0], posinf=0, neginf=0).astype(np.float32)

"""The two stages of a model that is shown frames: picking them, and asking about them."""

from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from components.base.errors import VideoError
from components.data.frame_rule import FrameRule
from components.data.span import Span
from components.decoding.consensus import ranked_texts
from components.extractors.inputs import Inputs
from components.extractors.pictures import shrunk
from components.extractors.stages import FrameStage, VideoJob
from components.keyframes.picking import PickedFrames
from components.media.decode import Bookmarks
from workflows.captioning.pretrained import PictureModel

PICTURES = "pictures"
_LONGEST_SIDE, _SHORTEST_SIDE = 512, 32  # many models' time grows with the pixels


def picking_stage(rule: FrameRule) -> FrameStage:
    return FrameStage(partial(_read_pictures, rule, Bookmarks()))


class AskingStage:
    def __init__(self, model: PictureModel) -> None:
        self._ask = model.load()

    def __call__(self, jobs: list[VideoJob]) -> list[VideoJob]:
        good = [job for job in jobs if not job.error]
        clips = [list(map(Image.fromarray, job.inputs.pop(PICTURES).values)) for job in good]
        for job, answer in zip(good, self._ask(clips), strict=True):
            if isinstance(answer, VideoError):
                job.error = f"{job.footage}: {answer} Run the same command again."
            else:
                job.captions = ranked_texts(answer)
        return jobs


def _read_pictures(
    rule: FrameRule, bookmarks: Bookmarks, video: Path, _streams: object, span: Span | None
) -> tuple[dict[str, Inputs], str | None]:
    picked = PickedFrames(video, rule, span=span, bookmarks=bookmarks)
    pictures = [Image.fromarray(shrunk(picture, _LONGEST_SIDE)) for picture in picked.pictures()]
    width, height = (max(side, _SHORTEST_SIDE) for side in pictures[0].size)
    values = np.stack([np.array(picture.resize((width, height))) for picture in pictures])
    seconds = [moment.seconds for moment in picked.selection.moments]
    return {PICTURES: Inputs(values, seconds)}, picked.findings.warning()

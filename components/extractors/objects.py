"""Object detectors, as one vector for each frame: DETR and its kin, and Faster R-CNN."""

from pathlib import Path

import torch
from torch import Tensor

from components.extractors.image import load_preprocess
from components.extractors.inputs import Embed, Preprocess
from components.extractors.pictures import shrunk
from components.extractors.torchvision_hub import load_torchvision, torchvision_name
from components.extractors.weights import load_transformers

_FASTER_RCNN_LONGEST_SIDE = 1333
_FASTER_RCNN_PICTURES_PER_PASS = {"cpu": 4, "cuda": 16}


def load_objects_preprocess(folder: Path) -> Preprocess:
    if not torchvision_name(folder):
        return load_preprocess(folder)
    # Faster R-CNN scales and normalises its own input.
    return lambda picture: torch.from_numpy(shrunk(picture, _FASTER_RCNN_LONGEST_SIDE))


def load_objects(folder: Path, device: torch.device) -> Embed:
    name = torchvision_name(folder)
    return _load_faster_rcnn(folder, name, device) if name else _load_detr(folder, device)


def _pooled(states: Tensor, scores: Tensor) -> Tensor:
    """The candidates' mean, weighted by confidence, beside each class's best score.

    (candidates, width), (candidates, classes) -> (width + classes,)
    """
    if not len(states):
        return states.new_zeros(states.shape[1] + scores.shape[1])
    confidence = scores.amax(1)
    # Dividing by at least 1 lets a frame without objects stay near zero.
    return torch.cat([confidence @ states / confidence.sum().clamp(min=1), scores.amax(0)])


def _load_detr(folder: Path, device: torch.device) -> Embed:
    network = load_transformers(folder, "AutoModelForObjectDetection").to(device)

    def embed(images: Tensor) -> Tensor:
        output = network(pixel_values=images)
        _, queries, classes = output.logits.shape
        has_no_object = classes > network.config.num_labels
        scores = output.logits.softmax(-1)[..., :-1] if has_no_object else output.logits.sigmoid()
        return torch.stack(list(map(_pooled, output.last_hidden_state[:, -queries:], scores)))

    return embed


def _load_faster_rcnn(folder: Path, name: str, device: torch.device) -> Embed:
    network = load_torchvision(folder, name).to(device)

    def embed(pictures: Tensor) -> Tensor:
        # Its own forward pass, up to the boxes' features, which it doesn't return.
        images, _ = network.transform(list(pictures.permute(0, 3, 1, 2) / 255))
        maps, heads = network.backbone(images.tensors), network.roi_heads
        boxes, _ = network.rpn(images, maps)
        states = heads.box_head(heads.box_roi_pool(maps, boxes, images.image_sizes))
        scores = heads.box_predictor(states)[0].softmax(-1)[:, 1:]  # the first is the background
        counts = [len(found) for found in boxes]
        return torch.stack(list(map(_pooled, states.split(counts), scores.split(counts))))

    # A batch is sized by its pictures as they come, and this network enlarges small ones.
    size = _FASTER_RCNN_PICTURES_PER_PASS[device.type]
    return lambda pictures: torch.cat(list(map(embed, pictures.split(size))))

"""A vision-language model's processor, and the conversations that it lays out."""

from pathlib import Path
from typing import Any

from components.base.errors import InputError
from components.base.lazy import lazy_imports
from components.extractors.weights import load_transformers
from components.io.files import read_json

with lazy_imports():
    from transformers import AutoProcessor
    from transformers.models.auto.modeling_auto import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES


def model_type(folder: Path) -> str:
    return str(read_json(folder / "config.json").get("model_type"))


def load_vision_language(folder: Path, dtype: Any = "float32") -> Any:
    _require_vision_language(folder)
    return load_transformers(folder, "AutoModelForImageTextToText", dtype=dtype)


def load_processor(folder: Path) -> Any:
    """Returns the model's processor, set to show each picture whole."""
    _require_vision_language(folder)
    try:
        processor = AutoProcessor.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError, ImportError) as error:
        reason = str(error).strip().splitlines()[0]
        raise InputError(
            f"The processor in {folder} doesn't load ({reason}). Save it beside the model."
        ) from None
    # Tiles would multiply the time by up to 17, to show detail that a caption leaves out.
    for switch in ("do_image_splitting", "crop_to_patches"):
        if hasattr(getattr(processor, "image_processor", None), switch):
            setattr(processor.image_processor, switch, False)
    return processor


def is_chat_model(processor: Any) -> bool:
    return bool(getattr(processor, "chat_template", None)) and hasattr(processor, "image_processor")


def conversation(processor: Any, pictures: int, prompt: str, answer: str | None = None) -> str:
    """Returns the text that asks about so many pictures, and ends where the answer starts."""
    if marks := [mark for mark in special_tokens(processor.tokenizer).values() if mark in prompt]:
        raise InputError(f"The prompt holds {marks[0]}, which the model reserves. Leave it out.")
    question = [*[{"type": "image"}] * pictures, {"type": "text", "text": prompt}]
    turns = [{"role": "user", "content": question}]
    if answer:
        turns.append({"role": "assistant", "content": [{"type": "text", "text": answer}]})
    return str(processor.apply_chat_template(turns, add_generation_prompt=not answer))


def processed(processor: Any, texts: list[str], pictures: list[list[Any]]) -> Any:
    """Returns the network's inputs for conversations of equal length, and each one's pictures."""
    first = processor.tokenizer.bos_token  # which some templates write, and others leave to it
    is_marked = bool(first) and texts[0].startswith(first)
    return processor(
        text=texts, images=pictures, add_special_tokens=not is_marked, return_tensors="pt"
    )


def special_tokens(tokenizer: Any) -> dict[int, str]:
    added = tokenizer.added_tokens_decoder.items()
    return {number: token.content for number, token in added if token.special}


def _require_vision_language(folder: Path) -> None:
    if (kind := model_type(folder)) not in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES.keys():  # noqa: SIM118
        raise InputError(
            f"{folder} holds a model of type {kind}, which transformers doesn't have as an "
            "image-text-to-text model. Name another: reelcap never runs a model's own code."
        )

"""A model of SmolVLM2-500M's shape with random weights, whose words are numbers."""

from pathlib import Path

import tokenizers
import torch
import transformers

WORDS = 49_000
_MARKS = {
    "image_token": "<image>",
    "fake_image_token": "<fake_token_around_image>",
    "global_image_token": "<global-img>",
}
_END, _UNKNOWN = "<end_of_utterance>", "<unknown>"
_TEMPLATE = (
    "{% for turn in messages %}{{ turn.role }}: {% for part in turn.content %}"
    "{{ '<image>' if part.type == 'image' else part.text }}{% endfor %}" + _END + "{% endfor %}"
    "{% if add_generation_prompt %}assistant:{% endif %}"
)


def save_random_vlm(folder: Path) -> None:
    names = [*map(str, range(WORDS)), _END, _UNKNOWN, ".", '."', *_MARKS.values()]
    words = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({name: n for n, name in enumerate(names)}, _UNKNOWN)
    )
    words.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=words, eos_token=_END, pad_token=_END, extra_special_tokens=_MARKS
    )
    text = {"hidden_size": 960, "intermediate_size": 2560, "num_hidden_layers": 32}
    text |= {"num_attention_heads": 15, "num_key_value_heads": 5, "vocab_size": 49_280}
    vision = {"hidden_size": 768, "num_attention_heads": 12, "image_size": 512, "patch_size": 16}
    config = transformers.SmolVLMConfig(
        vision_config=vision,
        text_config=text | {"model_type": "llama"},
        image_token_id=tokenizer.image_token_id,
        scale_factor=4,
        pad_token_id=tokenizer.pad_token_id,
    )
    torch.manual_seed(0)
    transformers.SmolVLMForConditionalGeneration(config).save_pretrained(folder)
    pictures = transformers.SmolVLMImageProcessor(max_image_size={"longest_edge": 512})
    videos = transformers.SmolVLMVideoProcessor()
    transformers.SmolVLMProcessor(pictures, tokenizer, videos, 64, _TEMPLATE).save_pretrained(
        folder
    )

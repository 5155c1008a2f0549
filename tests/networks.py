"""Real architectures, tiny and with random weights, saved to folders as their libraries do."""

import atexit
import shutil
import tempfile

import tokenizers
import torch
import transformers

from reelcap.testing import SENTENCES

SIZES = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
TEXT = {**SIZES, "intermediate_size": 32}
VISION = {**TEXT, "image_size": 32, "patch_size": 16}
SQUARE = {"size": {"height": 32, "width": 32}}
FOLDERS = {}  # hand these to workers: in a process group, only the first would save anything


def saved_once(build):
    """`build` returns the parts to save, and the decorated function their folder."""

    def folder():
        if build.__name__ not in FOLDERS:
            path = tempfile.mkdtemp(prefix=f"{build.__name__}-")
            atexit.register(shutil.rmtree, path)
            with torch.random.fork_rng([]):
                torch.manual_seed(0)
                for part in build():
                    part.save_pretrained(path)
            FOLDERS[build.__name__] = path
        return FOLDERS[build.__name__]

    return folder


def byte_pair_tokenizer():
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    sentences = [f" {sentence}" for sentence in (*SENTENCES, "zebra giraffe")]
    tokenizer.train_from_iterator(sentences, 400, 1, False, ["<|endoftext|>"])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer._tokenizer, eos_token="<|endoftext|>", pad_token="<|endoftext|>"
    )


@saved_once
def gpt2():
    tokenizer, still = byte_pair_tokenizer(), {"attn_pdrop": 0, "resid_pdrop": 0}
    config = transformers.GPT2Config(
        vocab_size=len(tokenizer), n_embd=16, n_layer=2, n_head=2, initializer_range=0.2, **still
    )
    return transformers.GPT2LMHeadModel(config), tokenizer


@saved_once
def sentence_encoder():
    tokenizer = byte_pair_tokenizer()
    return transformers.BertModel(
        transformers.BertConfig(vocab_size=len(tokenizer), **TEXT)
    ), tokenizer


@saved_once
def xclip():
    vision = VISION | {f"mit_{name}": size for name, size in TEXT.items()}
    config = transformers.XCLIPConfig(
        text_config=TEXT, vision_config=vision, projection_dim=16, prompt_num_attention_heads=2
    )
    size = {"size": {"shortest_edge": 32}, "crop_size": SQUARE["size"]}
    return transformers.XCLIPModel(config), transformers.VideoMAEImageProcessor(**size)


@saved_once
def siglip():
    tokenizer = byte_pair_tokenizer()
    text = TEXT | {"vocab_size": len(tokenizer), "max_position_embeddings": 32}
    config = transformers.SiglipConfig(text_config=text, vision_config=VISION)
    return transformers.SiglipModel(config), tokenizer, transformers.SiglipImageProcessor(**SQUARE)


@saved_once
def whisper():
    layers = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
    sizes = {f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in layers.items()}
    network = transformers.WhisperForConditionalGeneration(
        transformers.WhisperConfig(d_model=16, **sizes)
    )
    return network, transformers.WhisperFeatureExtractor()


@saved_once
def ast():
    network = transformers.ASTForAudioClassification(transformers.ASTConfig(**TEXT))
    return network, transformers.ASTFeatureExtractor()


@saved_once
def detr():
    backbone = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_features=["stage4"]
    )
    config = transformers.DetrConfig(
        backbone_config=backbone, d_model=16, encoder_layers=1, decoder_layers=1, num_labels=3
    )
    size = {"shortest_edge": 64, "longest_edge": 96}
    return transformers.DetrForObjectDetection(config), transformers.DetrImageProcessor(size=size)


@saved_once
def image_captioner():
    tokenizer = byte_pair_tokenizer()
    text = transformers.GPT2Config.from_pretrained(gpt2(), add_cross_attention=True)
    config = transformers.VisionEncoderDecoderConfig.from_encoder_decoder_configs(
        transformers.ViTConfig(**VISION), text, decoder_start_token_id=0, pad_token_id=0
    )
    network = transformers.VisionEncoderDecoderModel(config)
    return network, tokenizer, transformers.ViTImageProcessor(**SQUARE)


def chat_tokenizer(picture, **marks):
    """Returns a tokenizer of bytes and a few words, and a template that writes `picture`."""
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    specials = ["<pad>", "<turn>", "<end>", *marks.values()]
    tokenizer.train_from_iterator([f" {s}" for s in SENTENCES], 330, 1, False, specials)
    wrapped = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer._tokenizer,
        eos_token="<end>",
        pad_token="<pad>",
        extra_special_tokens=marks,
    )
    template = (
        "{% for turn in messages %}<turn>{{ turn.role }}: {% for part in turn.content %}"
        f"{{% if part.type == 'image' %}}{picture}{{% else %}}{{{{ part.text }}}}{{% endif %}}"
        "{% endfor %}<end>{% endfor %}{% if add_generation_prompt %}<turn>assistant:{% endif %}"
    )
    return wrapped, template


def decoder_sizes(tokenizer):
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 8}
    ends = {"bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 0}
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2}
    return heads | ends | sizes | {"vocab_size": len(tokenizer), "initializer_range": 0.2}


@saved_once
def smolvlm():
    tokenizer, template = chat_tokenizer(
        "<image>",
        image_token="<image>",
        fake_image_token="<fake_token_around_image>",
        global_image_token="<global-img>",
    )
    config = transformers.SmolVLMConfig(
        vision_config=VISION | {"patch_size": 8, "initializer_range": 0.2},
        text_config=decoder_sizes(tokenizer) | {"model_type": "llama"},
        image_token_id=tokenizer.image_token_id,
        scale_factor=2,
        pad_token_id=0,
    )
    pictures = transformers.SmolVLMImageProcessor(
        size={"longest_edge": 32}, max_image_size={"longest_edge": 32}
    )
    processor = transformers.SmolVLMProcessor(
        pictures, tokenizer, transformers.SmolVLMVideoProcessor(), 4, template
    )
    return transformers.SmolVLMForConditionalGeneration(config), processor


def _qwen(family, videos, vision, rope):
    marks = {"image_token": "<|image_pad|>", "video_token": "<|video_pad|>"}
    marks |= {"vision_start_token": "<|vision_start|>", "vision_end_token": "<|vision_end|>"}
    tokenizer, template = chat_tokenizer("<|vision_start|><|image_pad|><|vision_end|>", **marks)
    rope |= {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 1, 1]}
    config = getattr(transformers, f"{family}Config")(
        text_config=decoder_sizes(tokenizer) | {"rope_parameters": rope},
        vision_config={"depth": 2, "num_heads": 2, "patch_size": 14} | vision,
        **{f"{name}_id": tokenizer.convert_tokens_to_ids(mark) for name, mark in marks.items()},
    )
    size = {"shortest_edge": 28 * 28, "longest_edge": 56 * 56}
    processor = getattr(transformers, f"{family}Processor")(
        transformers.Qwen2VLImageProcessor(size=size), tokenizer, videos, chat_template=template
    )
    return getattr(transformers, f"{family}ForConditionalGeneration")(config), processor


@saved_once
def qwen2_vl():
    videos = transformers.Qwen2VLVideoProcessor()
    return _qwen("Qwen2VL", videos, {"embed_dim": 16, "hidden_size": 32}, {})


@saved_once
def qwen3_vl():
    vision = {"hidden_size": 16, "intermediate_size": 16, "out_hidden_size": 32}
    vision |= {"deepstack_visual_indexes": [0], "num_position_embeddings": 16}
    videos = transformers.Qwen3VLVideoProcessor()
    return _qwen("Qwen3VL", videos, vision, {"mrope_interleaved": True})


@saved_once
def llava():
    tokenizer, template = chat_tokenizer("<image>", image_token="<image>")
    config = transformers.LlavaConfig(
        vision_config=transformers.CLIPVisionConfig(**VISION),
        text_config=transformers.LlamaConfig(**decoder_sizes(tokenizer)),
        image_token_id=tokenizer.image_token_id,
        vision_feature_layer=-1,
    )
    pictures = transformers.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=SQUARE["size"])
    processor = transformers.LlavaProcessor(
        pictures, tokenizer, 16, "default", template, num_additional_image_tokens=1
    )
    return transformers.LlavaForConditionalGeneration(config), processor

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

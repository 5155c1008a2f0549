"""The other four papers as they are usually written, on PyTorch's own layers."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, one_hot

from benchmarks.peers.plain import PAD, START, Attention, cross_entropy
from components.methods.bottleneck_fusion.config import BottleneckFusionConfig
from components.methods.retrieval_guided.config import RetrievalGuidedConfig
from components.methods.semantic_guidance.config import SemanticGuidanceConfig
from components.methods.stacked_lstm.config import StackedLSTMConfig


def blocks(width: int, heads: int, count: int) -> nn.ModuleList:
    return nn.ModuleList(
        nn.TransformerEncoderLayer(width, heads, 4 * width, batch_first=True, norm_first=True)
        for _ in range(count)
    )


def beside(words: Tensor, video: Tensor) -> Tensor:
    return torch.cat([words, video[:, None].expand(-1, words.shape[1], -1)], 2)


def last_state(lstm: nn.LSTM, inputs: Tensor, tokens: Tensor) -> Tensor:
    ends = ((tokens != PAD).sum(1) - 1).clamp(min=0)
    return lstm(inputs)[0][torch.arange(len(tokens)), ends]


class PlainStackedLSTM(nn.Module):
    def __init__(self, config: StackedLSTMConfig, widths: list[int], words: int) -> None:
        super().__init__()
        width, self.share = config.width, config.cross_entropy_share
        self.first, self.second = (
            nn.LSTM(own, width, batch_first=True) for own in (sum(widths), width)
        )
        self.words, self.output = nn.Embedding(words, config.word_width), nn.Linear(width, words)
        self.cell = nn.LSTMCell(config.word_width + width, width)
        self.attention, self.dropout = Attention(width, width), nn.Dropout(config.dropout)

    def loss(self, streams: list[Tensor], tokens: Tensor) -> Tensor:
        lower = self.first(self.dropout(streams[0]))[0]
        values = lower + self.second(self.dropout(lower))[0].flip(1)
        keys, cell = self.attention.key(values), values.mean(1)
        hidden, outputs = cell.tanh(), []
        for word in self.dropout(self.words(tokens[:, :-1])).unbind(1):
            context = self.attention(hidden, keys, values)
            hidden, cell = self.cell(torch.cat([word, context], 1), (hidden, cell))
            outputs.append(hidden)
        logits = self.output(self.dropout(torch.stack(outputs, 1)))
        real = tokens[:, 1:] != PAD
        truth = one_hot(tokens[:, 1:][real], logits.shape[2])
        error = (logits[real].softmax(1) - truth).square().sum(1).mean()
        return self.share * cross_entropy(logits, tokens) + (1 - self.share) * error


class PlainBottleneckFusion(nn.Module):
    def __init__(self, config: BottleneckFusionConfig, widths: list[int], words: int) -> None:
        super().__init__()
        width, heads, self.late = config.width, config.heads, config.fusion_layer - 1
        self.projections = nn.ModuleList(nn.Linear(own, width) for own in widths)
        self.branches = nn.ModuleList(blocks(width, heads, config.encoder_layers) for _ in widths)
        self.fills = nn.ModuleList(
            nn.MultiheadAttention(width, heads, batch_first=True) for _ in widths
        )
        self.bottleneck = nn.Parameter(torch.randn(config.bottlenecks, width))
        self.places = nn.Buffer(torch.randn(64, width))
        layer = nn.TransformerDecoderLayer(
            width, heads, 4 * width, batch_first=True, norm_first=True
        )
        self.decoder = nn.TransformerDecoder(layer, config.decoder_layers, nn.LayerNorm(width))
        self.words, self.output = nn.Embedding(words, width), nn.Linear(width, words)
        self.dropout = nn.Dropout(config.dropout)

    def loss(self, streams: list[Tensor], tokens: Tensor) -> Tensor:
        pairs = zip(self.projections, streams, strict=True)
        flows = [project(self.dropout(own)) + self.places[: own.shape[1]] for project, own in pairs]
        start = self.bottleneck.expand(len(tokens), -1, -1)
        shared = start[:, :0]
        for depth, layers in enumerate(zip(*self.branches, strict=True)):
            if depth == self.late:
                seen = zip(self.fills, flows, strict=True)
                found = [fill(start, own, own, need_weights=False)[0] for fill, own in seen]
                shared = start + torch.stack(found).mean(0)
            both = [
                layer(torch.cat([own, shared], 1)).tensor_split([own.shape[1]], 1)
                for layer, own in zip(layers, flows, strict=True)
            ]
            flows, copies = zip(*both, strict=True)
            shared = torch.stack(copies).mean(0)
        steps = tokens.shape[1] - 1
        words = self.dropout(self.words(tokens[:, :-1])) + self.places[:steps]
        mask = nn.Transformer.generate_square_subsequent_mask(steps, tokens.device)
        hidden = self.decoder(words, torch.cat([*flows, shared], 1), mask, tgt_is_causal=True)
        return cross_entropy(self.output(self.dropout(hidden)), tokens)


class PlainSemanticGuidance(nn.Module):
    """Its references are other captions of the batch, which cost what a clip's own would."""

    def __init__(self, config: SemanticGuidanceConfig, widths: list[int], words: int) -> None:
        super().__init__()
        width, self.references = config.width, config.metric_references
        self.project, self.dropout = nn.Linear(sum(widths), width), nn.Dropout(config.dropout)
        self.encoder = nn.Sequential(
            *blocks(width, config.heads, config.encoder_layers), nn.LayerNorm(width)
        )
        self.words, self.output = nn.Embedding(words, config.word_width), nn.Linear(width, words)
        self.decoder = nn.LSTM(
            config.word_width + width, width, config.decoder_layers, batch_first=True
        )
        self.reader = nn.LSTM(config.word_width, config.metric_width, batch_first=True)

    def loss(self, streams: list[Tensor], tokens: Tensor) -> Tensor:
        video = self.encoder(self.project(self.dropout(torch.cat(streams, 2)))).mean(1)
        hidden = self.decoder(self.dropout(beside(self.words(tokens[:, :-1]), video)))[0]
        logits, table = self.output(self.dropout(hidden)), self.words.weight.detach()
        predicted = last_state(self.reader, logits.softmax(2) @ table, tokens[:, 1:])
        others = torch.cat([tokens[:, 1:].roll(n, 0) for n in range(self.references)])
        truths = last_state(self.reader, table[others], others).unflatten(0, (-1, len(tokens)))
        similarity = (1 + (normalize(predicted) * normalize(truths, dim=2)).sum(2)) / 2
        distance = 1 - similarity.clamp(min=1e-6).log().mean(0).exp()
        return cross_entropy(logits, tokens) + distance.mean()


class PlainRetrievalGuided(nn.Module):
    """Its retrieved sentences are other captions of the batch."""

    def __init__(self, config: RetrievalGuidedConfig, widths: list[int], words: int) -> None:
        from transformers import GPT2Config, GPT2LMHeadModel

        super().__init__()
        width, self.config = config.width, config
        self.project, self.dropout = nn.Linear(sum(widths), width), nn.Dropout(config.dropout)
        self.words, self.output = nn.Embedding(words, config.word_width), nn.Linear(width, words)
        self.lstm = nn.LSTM(config.word_width + width, width, batch_first=True)
        self.gpt2 = GPT2LMHeadModel(GPT2Config())
        self.from_hidden, self.from_draft, self.from_sentence = (
            nn.Linear(width, self.gpt2.config.n_embd) for _ in range(3)
        )

    @torch.no_grad()
    def draft(self, video: Tensor, words: int) -> Tensor:
        written, state = [torch.full((len(video), 1), START, device=video.device)], None
        for _ in range(words):
            hidden, state = self.lstm(beside(self.words(written[-1]), video), state)
            written.append(self.output(hidden).argmax(2))
        return torch.cat(written, 1)

    def read(self, tokens: Tensor) -> Tensor:
        words = self.words(tokens)
        blank = words.new_zeros(len(tokens), self.config.width)
        return last_state(self.lstm, beside(words, blank), tokens)

    def loss(self, streams: list[Tensor], tokens: Tensor) -> Tensor:
        video, drawn = self.project(self.dropout(torch.cat(streams, 2))).mean(1), self.config.drawn
        hidden = self.lstm(self.dropout(beside(self.words(tokens[:, :-1]), video)))[0]
        first = self.output(self.dropout(hidden))
        sentences = self.read(torch.cat([tokens.roll(1 + n, 0) for n in range(drawn)]))
        draft = self.from_draft(self.read(self.draft(video, 10)))
        guidance = draft + self.from_sentence(sentences).unflatten(0, (drawn, -1))
        inputs = self.gpt2.transformer.wte(tokens[:, :-1]) + self.from_hidden(hidden)
        inputs = (inputs + guidance[:, :, None]).flatten(0, 1)
        logits = self.gpt2(inputs_embeds=inputs, use_cache=False).logits
        logits = 0.3 * logits.unflatten(0, (drawn, -1)) + 0.7 * first
        targets = tokens[:, 1:].repeat(drawn, 1).flatten()
        surprise = nn.functional.cross_entropy(logits.flatten(0, 2), targets, reduction="none")
        guided = -(-surprise.view(drawn, -1)).logsumexp(0)[tokens[:, 1:].flatten() != PAD].mean()
        return cross_entropy(first, tokens) + self.config.beta * guided

"""A Sentence Retrieval Generation Network Guided Video Captioning (ED-SRG)."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from components.base.errors import InputError
from components.data.batch import Batch, CaptionedBatch, Captions
from components.data.candidate import Candidate
from components.decoding.config import DecodeConfig
from components.decoding.search import DecodeState, greedy_search, ranked_beams, search
from components.layers.joining import join_streams, mean_over_steps
from components.layers.recurrent import AttentiveLSTM
from components.methods.retrieval_guided.config import RetrievalDecodeConfig, RetrievalGuidedConfig
from components.methods.retrieval_guided.corpus import Corpus
from components.methods.retrieval_guided.language_model import LanguageModel, Past, select_past
from components.methods.retrieval_guided.selector import RandomSelector
from components.methods.retrieval_guided.subwords import Subwords, language_model_folder
from components.models.captioner import Phase
from components.models.explanation import Explanation
from components.models.lstm_captioner import LSTMCaptioner, State
from components.text.vocabulary import Tokenizer

_DRAFT_SEARCH = DecodeConfig(max_words=24)
_CONDITIONING_SCALE = 4.0  # GPT-2's inner states are that much larger than an LSTM's outputs


class GuidedState(NamedTuple):
    """GPT-2's upper part runs once for each retrieved sentence."""

    first_stage: State
    guidance: Tensor  # (rows, sentences, GPT-2's width): the draft and each sentence, F
    log_weights: Tensor  # (rows, sentences), Eq. 5
    position: int
    lower: Past
    upper: Past

    def select(self, rows: Tensor) -> "GuidedState":
        sentences = self.log_weights.shape[1]
        each = (rows[:, None] * sentences + torch.arange(sentences, device=rows.device)).flatten()
        return GuidedState(
            self.first_stage.select(rows),
            self.guidance.index_select(0, rows),
            self.log_weights.index_select(0, rows),
            self.position,
            select_past(self.lower, rows),
            select_past(self.upper, each),
        )


class SecondStage(nn.Module):
    def __init__(self, config: RetrievalGuidedConfig, tokenizer: Subwords) -> None:
        super().__init__()
        layers = tokenizer.model_settings["n_layer"]
        if config.frozen_layers >= layers:
            raise InputError(
                f"{config.language_model} has {layers} layers. Set model.frozen_layers below that."
            )
        self.gpt2 = LanguageModel(
            tokenizer.model_settings, len(tokenizer), config.frozen_layers, config.adapter_rank
        )
        self.from_hidden, self.from_draft, self.from_sentence = (
            nn.Linear(config.width, self.gpt2.width, bias=False) for _ in range(3)
        )
        # They start at nothing, so that joining the stages doesn't undo what GPT-2 has learned.
        for projection in (self.from_hidden, self.from_draft, self.from_sentence):
            nn.init.zeros_(projection.weight)
        self.shares = nn.Parameter(torch.tensor([0.3, 0.7]))  # of GPT-2's and the LSTM's logits
        if (scale := config.gpt2_gradient_scale) != 1:
            for weights in (weights for weights in self.parameters() if weights.requires_grad):
                weights.register_hook(lambda gradient: scale * gradient)

    def logits(self, outputs: Tensor, first_stage: Tensor) -> Tensor:
        """Eq. 11. (tokens, sentences, GPT-2's width), (tokens, vocabulary) -> a row for each."""
        return self.gpt2.logits(self.shares[0] * outputs) + (self.shares[1] * first_stage)[:, None]


class RetrievalGuided(LSTMCaptioner):
    """Its LSTM is the first stage. Given a plain `State`, `step` continues the draft."""

    tokenizer: Subwords
    assets: Corpus

    def __init__(
        self, config: RetrievalGuidedConfig, widths: dict[str, int], tokenizer: Subwords
    ) -> None:
        super().__init__(config, widths, tokenizer)
        self.project = nn.Linear(sum(widths.values()), config.width)
        self.video_to_gates = nn.Linear(config.width, 4 * config.width, bias=False)
        self.decoder.append(AttentiveLSTM(config.word_width_at(config.width), config.width, None))
        self.add_word_layers(config.width)
        self.second_stage = SecondStage(config, tokenizer)
        if not config.beta:  # which spares the optimiser and the checkpoints its weights
            self.second_stage.requires_grad_(False)

    @classmethod
    def make_tokenizer(
        cls, config: Any, sentences: Iterable[str], inherited: Tokenizer | None = None
    ) -> Tokenizer:
        if not isinstance(inherited, Subwords):
            inherited = Subwords.pretrained(config.language_model, config.limit_tokens)
        return inherited.extended(sentences, config.min_word_count)

    @classmethod
    def load_tokenizer(cls, folder: Path, config: Any) -> Tokenizer:
        return Subwords.load(folder, spells=config.min_word_count == 1)

    def load_pretrained(self) -> None:
        folder = language_model_folder(self.config.language_model)
        self.second_stage.gpt2.load_pretrained(folder, self.tokenizer.kept)

    def save_files(self, folder: Path) -> None:
        super().save_files(folder)
        self.assets.save(folder)

    def load_files(self, folder: Path) -> None:
        super().load_files(folder)
        self.assets = Corpus.load(folder)

    def phases(self, epochs: int) -> list[Phase]:
        apart = int(self.config.draft_share * epochs)
        return [
            Phase(apart, self._loss_apart, validates=False),
            Phase(epochs - apart, self.loss, self.config.joint_rate_scale),
        ]

    def first_stage(self, batch: Batch) -> State:
        """Eq. 2 and 3."""
        frames = join_streams(self.standardise(batch.streams))
        projected = self.project(self.dropout(frames.values))
        video = self.dropout(mean_over_steps(frames._replace(values=projected)))
        return self._blank(len(video), self.video_to_gates(video))

    def drafts(self, batch: Batch) -> list[list[int]]:
        """Writes them without dropout, in training too."""
        was_training = self.dropout.training
        self.dropout.eval()
        with torch.no_grad():
            found = greedy_search(self, self.first_stage(batch), len(batch.clip_ids), _DRAFT_SEARCH)
        self.dropout.train(was_training)
        return found

    def encode(self, batch: Batch) -> GuidedState:
        return self._guided(batch, self.drafts(batch))

    def step(self, tokens: Tensor, state: State | GuidedState) -> tuple[Tensor, DecodeState]:
        if isinstance(state, State):
            return super().step(tokens, state)
        stage = self.second_stage
        hidden, first_stage = self.read(tokens, [len(tokens)], state.first_stage)
        below, lower = stage.gpt2.lower_step(tokens, state.position, state.lower)
        inputs = (below + self._conditioning(hidden))[:, None] + state.guidance
        outputs, upper = stage.gpt2.upper_step(inputs.flatten(0, 1), state.upper)
        logits = stage.logits(outputs.view_as(inputs), self.predict(hidden))
        after = state._replace(first_stage=first_stage, position=state.position + 1)
        return _mixed(logits, state.log_weights), after._replace(lower=lower, upper=upper)

    def teacher_forced(self, state: GuidedState, captions: Captions) -> Tensor:
        return _mixed(*self._both_stages(state, captions)[1:])

    def loss(self, batch: CaptionedBatch) -> Tensor:
        """Eq. 13."""
        if not self.config.beta:
            return self._draft_loss(batch)
        targets = batch.captions.packed()[1]
        draft, logits, log_weights = self._both_stages(self.encode(batch), batch.captions)
        each = targets.repeat_interleave(logits.shape[1])
        surprise = nn.functional.cross_entropy(logits.flatten(0, 1), each, reduction="none")
        guided = -(log_weights - surprise.view_as(log_weights)).logsumexp(1).sum()  # Eq. 15
        total: Tensor = self.cross_entropy(draft, targets) + self.config.beta * guided
        return total

    def generate(self, batch: Batch, config: RetrievalDecodeConfig, seed: int = 0) -> list[str]:
        clips = len(batch.clip_ids)
        found = drafts = search(self, self.first_stage(batch), clips, config)
        if config.writer == "gpt2":
            found = search(self, self._guided(batch, drafts), clips, config)
        elif config.writer == "selector":
            selector = RandomSelector(
                self.second_stage.gpt2.token_table,
                drafts,
                self.tokenizer.end,
                batch.clip_ids,
                config,
                seed,
            )
            found = greedy_search(self, self._guided(batch, drafts), clips, config, selector)
        return [self.tokenizer.decode(tokens) for tokens in found]

    def candidates(self, batch: Batch, config: Any, seed: int = 0) -> list[list[Candidate]]:
        """The selector gives one caption and no score, so GPT-2's beam stands in for it."""
        if config.samples:
            return super().candidates(batch, config, seed)
        clips, state = len(batch.clip_ids), self.first_stage(batch)
        if config.writer != "draft":
            guided = self._guided(batch, search(self, state, clips, config))
            return list(map(self._as_text, ranked_beams(self, guided, clips, config)))
        return list(map(self._as_text, ranked_beams(self, state, clips, config)))

    def greedy(self) -> DecodeConfig:
        return RetrievalDecodeConfig(writer="gpt2" if self.config.beta else "draft")

    def explain(self, clip: Batch, tokens: Sequence[int], config: Any) -> Explanation:
        if config.writer == "draft":
            return Explanation({})
        draft = self.tokenizer.decode(search(self, self.first_stage(clip), 1, config)[0])
        [found] = self.assets.nearest([draft], clip.clip_ids, self.config.retrieved)
        return Explanation({}, draft, [match for match in found if match.sentence])

    def _guided(self, batch: Batch, drafts: list[list[int]]) -> GuidedState:
        queries = [self.tokenizer.decode(draft) for draft in drafts]
        found = self.assets.nearest(queries, batch.clip_ids, self.config.retrieved)
        cosines = torch.tensor([[match.weight for match in row] for row in found])
        chosen = torch.arange(cosines.shape[1]).expand_as(cosines)
        if self.training:  # q of the k, at random, and fillers last
            chances = torch.rand(cosines.shape) * cosines.isfinite()
            chosen = chances.argsort(1, descending=True)[:, : self.config.drawn]
        sentences = [
            self.tokenizer.encode(row[place].sentence)
            for row, places in zip(found, chosen.tolist(), strict=True)
            for place in places
        ]
        encoded, stage = self._encoded(drafts + sentences), self.second_stage
        guidance = stage.from_draft(encoded[: len(drafts), None]) + stage.from_sentence(
            encoded[len(drafts) :].unflatten(0, chosen.shape)
        )
        # A clip with nothing to retrieve has only fillers, which then share the weight.
        log_weights = cosines.gather(1, chosen).clamp(min=-1e4).log_softmax(1).to(self.device)
        return GuidedState(
            self.first_stage(batch), _CONDITIONING_SCALE * guidance, log_weights, 0, [], []
        )

    def _encoded(self, sentences: Sequence[Sequence[int]]) -> Tensor:
        """Eq. 10: the first stage's LSTM reads each, without the video. (sentences, width)"""
        lines = self._as_captions(sentences)
        last = lines.last_of(self.read_captions(self._blank(len(sentences)), lines))
        return last.index_select(0, lines.clip_rows.argsort())

    def _both_stages(self, state: GuidedState, captions: Captions) -> tuple[Tensor, Tensor, Tensor]:
        """Packed: the LSTM's logits, GPT-2's under each sentence, and the sentences' weights."""
        stage, (inputs, _), lengths = self.second_stage, captions.packed(), captions.lengths
        hidden = self.read_captions(state.first_stage, captions)
        conditioning, _ = pad_packed_sequence(
            inputs._replace(data=self._conditioning(hidden)), True
        )
        below = stage.gpt2.lower(captions) + conditioning
        guidance = state.guidance.index_select(0, captions.clip_rows)
        each = below[:, None] + guidance[:, :, None]  # (captions, sentences, longest, width)
        outputs = stage.gpt2.upper(each.flatten(0, 1), lengths.repeat_interleave(each.shape[1]))
        outputs = _packed(outputs.view_as(each).transpose(1, 2), lengths)
        weights = state.log_weights[captions.clip_rows, None].expand(-1, each.shape[2], -1)
        draft = self.predict(hidden)
        return draft, stage.logits(outputs, draft), _packed(weights, lengths)

    def _draft_loss(self, batch: CaptionedBatch) -> Tensor:
        """Eq. 14."""
        logits = super().teacher_forced(self.first_stage(batch), batch.captions)
        return self.cross_entropy(logits, batch.captions.packed()[1])

    def _loss_apart(self, batch: CaptionedBatch) -> Tensor:
        """The LSTM learns to draft while GPT-2 is adapted to the corpus. β has no part in this."""
        count = math.ceil(self.config.corpus_share * len(batch.captions.lengths))
        if not count or not self.config.beta:
            return self._draft_loss(batch)
        drawn = torch.randint(len(self.assets.sentences), (count,)).tolist()
        lines = self._as_captions([self.tokenizer.encode(self.assets.sentences[n]) for n in drawn])
        gpt2 = self.second_stage.gpt2
        outputs = _packed(gpt2.upper(gpt2.lower(lines), lines.lengths), lines.lengths)
        adapting = self.cross_entropy(gpt2.logits(outputs), lines.packed()[1])
        total: Tensor = self._draft_loss(batch) + adapting
        return total

    def _conditioning(self, hidden: Tensor) -> Tensor:
        projected: Tensor = self.second_stage.from_hidden(self.dropout(hidden))
        return _CONDITIONING_SCALE * projected

    def _as_captions(self, sentences: Sequence[Sequence[int]]) -> Captions:
        rows = [[self.tokenizer.start, *tokens, self.tokenizer.end] for tokens in sentences]
        return Captions.from_rows(rows, range(len(rows)), self.device)

    def _blank(self, rows: int, steady: Tensor | None = None) -> State:
        lstm: Any = self.decoder[0]
        return State([lstm.blank(rows, steady)])


def _packed(padded: Tensor, lengths: Tensor) -> Tensor:
    return pack_padded_sequence(padded, lengths, batch_first=True).data


def _mixed(logits: Tensor, log_weights: Tensor) -> Tensor:
    """(rows, sentences, vocabulary) -> log-probabilities (rows, vocabulary)"""
    return (logits.log_softmax(2) + log_weights[..., None]).logsumexp(1)

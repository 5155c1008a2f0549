"""Semantic context driven language descriptions of videos using deep neural network."""

import torch
from torch import Tensor, nn

from components.data.batch import Batch, CaptionedBatch, Captions, Steps
from components.layers.joining import join_streams, mean_over_steps
from components.layers.recurrent import AdditiveAttention, AttentiveLSTM
from components.methods.stacked_lstm.config import StackedLSTMConfig
from components.models.lstm_captioner import LSTMCaptioner, State
from components.text.vocabulary import Tokenizer


class StackedLSTM(LSTMCaptioner):
    def __init__(
        self, config: StackedLSTMConfig, widths: dict[str, int], tokenizer: Tokenizer
    ) -> None:
        super().__init__(config, widths, tokenizer)
        frame_width, width = sum(widths.values()), config.width
        self.encoder = nn.ModuleList(
            nn.LSTM(width if depth else frame_width, width, batch_first=True)
            for depth in range(config.layers)
        )
        self.skip = nn.Linear(frame_width, width) if config.residual else None
        word_width = config.word_width_at(width)
        self.decoder.append(
            AttentiveLSTM(word_width, width, AdditiveAttention(width, width, width))
        )
        self.add_word_layers(width)
        bridges = config.squared_error == "video" and config.cross_entropy_share < 1
        self.video_to_words = nn.Linear(width, word_width) if bridges else None

    def encode(self, batch: Batch) -> State:
        return self._start(self.merged_layers(batch))

    def merged_layers(self, batch: Batch) -> Steps:
        """Eq. 2 and 3. The layers run forwards, so padding never reaches a real step."""
        values, lengths, _ = join_streams(self.standardise(batch.streams))
        backwards = (lengths[:, None] - 1 - torch.arange(values.shape[1])).clamp(min=0)
        flow, backwards = self.dropout(values), backwards.to(values.device, non_blocking=True)
        parts = [self.skip(flow)] if self.skip else []
        for depth, layer in enumerate(self.encoder):
            flow = layer(self.dropout(flow) if depth else flow)[0]
            parts.append(flow.take_along_dim(backwards[..., None], 1) if depth == 1 else flow)
        return Steps(torch.stack(parts).sum(0), lengths)

    def loss(self, batch: CaptionedBatch) -> Tensor:
        """Eq. 10."""
        video, captions = self.merged_layers(batch), batch.captions
        logits = self.teacher_forced(self._start(video), captions).float()
        targets, share = captions.packed()[1], self.config.cross_entropy_share
        if share == 1:
            return self.cross_entropy(logits, targets)
        if self.video_to_words:
            error = self._gap(self.video_to_words(mean_over_steps(video)), captions)
        else:  # Eq. 9, with the square of (p − one-hot) multiplied out
            predicted = logits.softmax(-1)
            right = predicted.gather(1, targets[:, None])
            error = predicted.square().sum() - 2 * right.sum() + len(targets)
        total: Tensor = share * self.cross_entropy(logits, targets) + (1 - share) * error
        return total

    def _start(self, video: Steps) -> State:
        summary = mean_over_steps(video)
        decoder = self.decoder[0]
        assert isinstance(decoder, AttentiveLSTM)
        return State([decoder.start(summary.tanh(), summary, video)])

    def _gap(self, videos: Tensor, captions: Captions) -> Tensor:
        """Between each caption's mean word vector and its video, counted once for each token."""
        # The words are a fixed target, or both sides could agree by shrinking to nothing.
        words = Steps(self.embed(captions.tokens[:, 1:]).detach(), captions.lengths - 1)
        gaps = (videos[captions.clip_rows] - mean_over_steps(words)).square().mean(1)
        return gaps.float() @ captions.lengths.to(gaps.device, torch.float32)

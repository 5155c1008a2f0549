"""The metric loss: how far a predicted sentence is from its clip's references, in meaning."""

import torch
from torch import Tensor, nn

from components.data.batch import Captions
from components.layers.recurrent import AttentiveLSTM

_TEMPERATURE = 0.2


class MetricLoss(nn.Module):
    """Its sentence LSTM is a fixed judge for the metric loss, so collapsing can't lower that.

    The LSTM learns from references alone: those of one clip go together, and others apart.
    """

    def __init__(self, word_width: int, width: int) -> None:
        super().__init__()
        self.reader = AttentiveLSTM(word_width, width, None)

    def forward(
        self, logits: Tensor, captions: Captions, references: Captions, word_table: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Returns the metric loss of each caption's packed logits, (captions,), and the LSTM's own
        loss.
        """
        table = nn.functional.normalize(word_table.detach(), dim=1) * word_table.shape[1] ** 0.5
        truths = self.vectors(table[references.packed()[1]], references)
        predicted = self.vectors(logits.softmax(-1) @ table, captions, learn=False)
        similarity = (1 + predicted @ truths.detach().T) / 2  # Eq. 22, made positive
        is_same_clip = captions.clip_rows[:, None] == references.clip_rows
        logarithms = similarity.float().clamp(min=1e-6).log()
        geometric_mean = ((logarithms * is_same_clip).sum(1) / is_same_clip.sum(1)).exp()  # Eq. 23
        return 1 - geometric_mean, _contrastive(truths, references.clip_rows)

    def vectors(self, words: Tensor, captions: Captions, learn: bool = True) -> Tensor:
        """Turns packed word vectors into a unit vector for each sentence, (captions, width)."""
        weights = {name: p if learn else p.detach() for name, p in self.reader.named_parameters()}
        rows_per_step = captions.packed()[0].batch_sizes.tolist()
        arguments = (words, rows_per_step, self.reader.blank(len(captions.lengths)))
        outputs, _ = torch.func.functional_call(self.reader, weights, arguments)
        return nn.functional.normalize(captions.last_of(outputs), dim=1)


def _contrastive(vectors: Tensor, clips: Tensor) -> Tensor:
    """A sentence counts among its own clip's, so this also works with one reference a clip."""
    together = (clips[:, None] == clips).float()
    scores = (vectors @ vectors.T).float() / _TEMPERATURE
    return nn.functional.cross_entropy(scores, together / together.sum(1, keepdim=True))

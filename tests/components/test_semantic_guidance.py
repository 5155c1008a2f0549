from dataclasses import replace

import pytest
import torch
from torch.nn.functional import cross_entropy, one_hot

from components.data.batch import Captions
from components.training.loop import Trainer
from reelcap.testing import CLIPS, CPU, QUICK, SENTENCES, whole_batch
from tests.variants import make_variant


def captions_of(model, sentences, clips):
    tokenizer = model.tokenizer
    rows = [[tokenizer.start, *tokenizer.encode(text), tokenizer.end] for text in sentences]
    return Captions.from_rows(rows, clips, CPU)


def distance(model, sentence, references):
    """Of a decoder that is sure of `sentence`."""
    said = captions_of(model, [sentence], [0])
    logits = 50.0 * one_hot(said.packed()[1], len(model.tokenizer))
    truths = captions_of(model, references, [0] * len(references))
    return model.metric(logits, said, truths, model.word_table)[0].item()


def test_the_metric_loss_reaches_the_decoder_and_not_its_own_judge():
    model = make_variant("semantic-guidance/paper")
    batch = whole_batch(model)
    logits = model.teacher_forced(model.encode(batch), batch.captions)
    model.metric(logits, batch.captions, batch.captions, model.word_table)[0].sum().backward()
    for part in (model.output, model.decoder, model.encoder, model.project):
        assert all(p.grad.any() for p in part.parameters())
    assert all(p.grad is None for p in model.metric.parameters())


def test_the_metric_loss_does_not_collapse_even_when_it_dominates():
    model = make_variant("semantic-guidance/paper", metric_weight=20.0)
    config = replace(QUICK, epochs=100, learning_rate=0.01)
    trained = Trainer(model, CLIPS, None, config, 0).run().model
    for said in SENTENCES:
        for reference in SENTENCES:
            found = distance(trained, said, [reference])
            assert found < 1e-4 if said == reference else found > 0.25


def test_references_are_combined_by_their_geometric_mean():
    model = make_variant("semantic-guidance/small")
    first, second = (1 - distance(model, SENTENCES[0], [other]) for other in SENTENCES[1:3])
    both = distance(model, SENTENCES[0], SENTENCES[1:3])
    assert both == pytest.approx(1 - (first * second) ** 0.5, abs=1e-5)


def test_without_it_the_loss_is_the_weighted_cross_entropy():
    model = make_variant("semantic-guidance/no-metric")
    batch = whole_batch(model)
    logits = model.teacher_forced(model.encode(batch), batch.captions)
    expected = 1.1 * cross_entropy(logits, batch.captions.packed()[1], reduction="sum")
    torch.testing.assert_close(model.loss(batch), expected)


def test_matrices_start_uniform_within_the_papers_range():
    matrices = [
        p
        for p in make_variant("semantic-guidance/paper", init_range=0.08).parameters()
        if p.dim() > 1
    ]
    assert all(0.07 < matrix.abs().max() <= 0.08 for matrix in matrices)

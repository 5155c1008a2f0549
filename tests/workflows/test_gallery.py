"""The gallery, in a real browser."""

import shutil
from dataclasses import replace

import pytest
import torch
from playwright.sync_api import sync_playwright

from components.data.clips import Clip
from components.data.feature_set import FeatureSet, Stream
from components.data.frame_rule import FrameRule
from components.model_folder.recipe import Recipe
from components.model_folder.saved_model import SavedModel
from reelcap.testing import CLIPS
from tests.variants import make_variant
from workflows.review import gallery

HTML = '<img src=x onerror="document.title=1"><script>document.title=1</script> </div> & {{ 7*7 }}'
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    assert program, "The gallery's tests need Chromium on PATH."
    with sync_playwright() as playwright:
        arguments = [*QUIET, "--host-resolver-rules=MAP * ~NOTFOUND"]
        yield playwright.chromium.launch(executable_path=program, args=arguments)


@pytest.fixture
def show(browser, shapes, monkeypatch):
    monkeypatch.setattr(gallery, "CLIPS_AT_EACH_END", 2)

    def opened(variant, model=None):
        model = (model or make_variant(variant)).eval()
        features = FeatureSet("set", {"image": Stream()}, FrameRule("uniform", 3), imported=True)
        recipe = Recipe(variant.partition("/")[0], decode=type(model.greedy())(max_words=4))
        videos = [shapes / "videos/clip000.mp4"] * 4 + [shapes / "captions.csv", None]
        table = [Clip(id_, video, "test", ()) for id_, video in zip(CLIPS.ids, videos, strict=True)]
        captions = ["a dog runs", HTML, HTML, "rain", "rain", "rain"]
        rows = [
            {
                "clip": HTML if cider == 80 else id_,
                "caption": text,
                "CIDEr": cider,
                "references": [HTML] * 5,
            }
            for id_, text, cider in zip(CLIPS.ids, captions, [90, 80, 50, 40, 0, 10], strict=True)
        ]
        report = {"captions": rows, "scores": {"CIDEr": 45.0}, "clips": 6, "split": "test"}
        page = browser.new_page()
        page.set_content(
            gallery.gallery_page(SavedModel(model, recipe, features), table, CLIPS, report)
        )
        return page

    return opened


def test_best_and_worst_come_first_with_their_keyframes(show):
    page = show("semantic-guidance/paper")
    assert page.locator(".cider").all_inner_texts() == [f"CIDEr {n}.0" for n in (90, 80, 0, 10)]
    assert page.locator(".rest td:first-child").all_inner_texts() == ["50.0", "40.0"]
    widths = page.locator("#best img").evaluate_all("all => all.map(one => one.naturalWidth)")
    assert widths == [104] * 6
    unreadable, missing = page.locator("#worst .problem").all_inner_texts()
    assert "captions.csv can't be read" in unreadable and "no video" in missing
    assert page.locator(".attention, .retrieved").count() == 0


def test_html_in_a_caption_a_reference_or_a_name_is_shown_as_text(show):
    page = show("multi-attention/paper")
    card = page.locator("article").nth(1)
    card.locator("summary").click()
    assert card.locator(".caption, .clip, .references li").all_inner_texts() == [HTML] * 7
    assert page.locator(".rest td").nth(2).inner_text() == HTML
    assert page.title() == "multi-attention on set"
    assert page.locator("script, img[src=x]").count() == 0


@pytest.mark.parametrize(
    ("variant", "streams"),
    [
        ("stacked-lstm/paper", ["frames"]),
        ("bottleneck-fusion/paper", ["image", "audio", "bottleneck"]),
    ],
)
def test_attention_has_a_row_for_each_word_that_sums_to_one(show, variant, streams):
    table = show(variant).locator(".attention").first
    assert table.locator("th[colspan]").all_inner_texts() == streams
    assert table.locator("th[scope=row]").all_inner_texts() == ["a", "dog", "runs"]
    weights = table.locator("tr:last-child td").evaluate_all("all => all.map(one => +one.title)")
    assert sum(weights) == pytest.approx(1, abs=0.05)


def test_the_attention_shown_is_what_the_decoder_used():
    model, clip, used = make_variant("multi-attention/paper").eval(), CLIPS.batch([2]), []
    tokens = model.tokenizer.encode("two people dance")
    shown = model.explain(clip, tokens, None).attention["frames"].weights
    model.decoder[-1].attention.register_forward_hook(lambda *call: used.append(call[2]))
    state = model.encode(clip)
    model.read(torch.tensor([model.tokenizer.start, *tokens[:-1]]), [1, 1, 1], state)
    torch.testing.assert_close(shown @ state.layers[-1].memory.values[0], torch.cat(used))


def test_retrieved_sentences_are_listed(show):
    model = make_variant("retrieval-guided/paper")
    model.assets = replace(model.assets, sentences=[HTML] * 6)
    found = show("retrieval-guided/paper", model).locator(".retrieved").first.locator("li")
    assert [text.startswith(HTML) for text in found.all_inner_texts()] == [True] * 3

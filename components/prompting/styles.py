"""What a pretrained model is asked, and how much of its answer is the caption."""

from typing import Literal, NamedTuple

from components.prompting.endings import styled_text, whole_text

Style = Literal["short", "detailed"]

TOKENS_PER_WORD = 2  # generous, since a limit in words is only there to end a runaway answer


class StyleRule(NamedTuple):
    prompt: str
    frames: int
    max_words: int


STYLES: dict[Style, StyleRule] = {
    "short": StyleRule("What is happening in this video? Answer in five words.", 1, 40),
    "detailed": StyleRule(
        "Describe this video in one paragraph: its subject, what happens, the setting and the "
        "lighting.",
        3,
        120,
    ),
}


class Request(NamedTuple):
    """The user's `style` and `prompt`, either of which may be missing."""

    style: Style | None = None
    prompt: str | None = None

    @property
    def rule(self) -> StyleRule:
        """A prompt of the user's own may ask for a long answer, unless the style is `short`."""
        if self.prompt and not self.style:
            return STYLES["detailed"]._replace(prompt=self.prompt, frames=STYLES["short"].frames)
        rule = STYLES[self.style or "short"]
        return rule._replace(prompt=self.prompt or rule.prompt)

    @property
    def is_one_sentence(self) -> bool:
        return self.style == "short" or not (self.style or self.prompt)

    def caption_from(self, answer: str, is_cut_off: bool) -> str:
        """The answer to a prompt of the user's own keeps its form, unless a style is named too."""
        if self.prompt and not self.style:
            return whole_text(answer, is_cut_off)
        return styled_text(answer, is_cut_off, self.is_one_sentence)

"""The manual's links lead somewhere, and its commands are ones that reelcap takes."""

import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from reelcap.cli.commands import app

CHECKOUT = Path(__file__).parents[2]
PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/**/*.md")])
PROGRAM = get_command(app)
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def parse(words):
    command = PROGRAM
    while hasattr(command, "commands"):
        name, *words = words
        command = command.commands[name]
    command.make_context(name, words)


@every_page
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@every_page
def test_commands_are_understood(page):
    blocks = re.findall(r"(?s)```(?:sh|console)\n(.*?)```", page.read_text())
    lines = "".join(blocks).replace("\\\n", " ")
    for line in re.findall(r"(?m)^ *(?:\$ )?(?:\w+=\S+ )?reelcap (.*)", lines):
        parse(words := shlex.split(line, comments=True))
        if "--" in words:  # the command that `submit` sends
            parse(words[words.index("--") + 1 :])


@pytest.mark.parametrize("name", PROGRAM.commands)
def test_the_reference_has_every_command_and_option(name):
    rows = re.findall(rf"(?m)^\| `{name}[ `].*", (CHECKOUT / "docs/commands.md").read_text())
    assert rows
    explained = {*re.findall(r"--[\w-]+", "".join(rows)), "--json", "--verbose", "--overwrite"}
    for option in PROGRAM.commands[name].params:
        if option.opts[0].startswith("--"):
            assert explained & {*option.opts, *option.secondary_opts}

"""The manual's links lead somewhere, and its commands exist."""

import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from funduscope.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
CODE_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
COMMANDS = get_command(app).commands

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return CODE_BLOCK.sub("", page.read_text(encoding="utf-8"))


def links(page):
    """Each link within the project, as its file and its anchor."""
    for target in re.findall(r'(?:\]\(|src=")([^)"]+)', prose(page)):
        file, _, anchor = target.partition("#")
        if "://" not in file:
            yield (page.parent / file).resolve() if file else page, anchor


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def calls(page):
    """The words after `funduscope` wherever a shell block, or code within a sentence, calls a command."""
    blocks = CODE_BLOCK.findall(page.read_text(encoding="utf-8"))
    shell = "".join(code for language, code in blocks if language == "sh").replace("\\\n", " ")
    in_blocks = re.findall(r"(?:^ *|bin/|=\S+ )funduscope (\w.*)", shell, re.MULTILINE)
    in_sentences = re.findall(r"`funduscope (\w[^`]*)`", prose(page))
    return [shlex.split(call, comments=True) for call in in_blocks + in_sentences]


def options(command):
    return {"--help"} | {name for one in command.params for name in (*one.opts, *one.secondary_opts)}


@each_page
def test_links_lead_to_a_file_and_a_heading(page):
    for file, anchor in links(page):
        assert file.exists()
        assert not anchor or anchor in anchors(file)


def test_the_readme_links_to_every_page():
    assert set(ROOT.glob("docs/*.md")) <= {file for file, _ in links(ROOT / "README.md")}


@each_page
def test_commands_and_their_options_exist(page):
    for name, *words in calls(page):
        assert name in COMMANDS
        assert {word for word in words if word.startswith("-")} <= options(COMMANDS[name])


def test_the_manual_shows_every_command():
    assert {name for page in PAGES for name, *_ in calls(page)} == set(COMMANDS)

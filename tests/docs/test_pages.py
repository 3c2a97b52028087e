"""The quick checks of the docs. examples.py runs their examples."""

import re
import subprocess

import click
import pytest

from mrin.cli.main import main
from mrin.paths import PACKAGE
from tests.docs import pages
from tests.docs.pages import PAGES, ROOT
from tests.docs.reader import Reader
from tests.workflow.inline import in_this_process

each_page = pytest.mark.parametrize("page", PAGES, ids=pages.name)


def is_broken(link, folder, page=None):
    file, _, anchor = link.partition("#")
    target = (folder / file).resolve() if file else page
    return not target.exists() or bool(anchor and anchor not in pages.anchors(target))


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=pages.name)
def test_links_lead_somewhere(page):
    assert [link for link in pages.links(page) if "://" not in link and is_broken(link, page.parent, page)] == []


def test_the_pages_that_messages_templates_and_configs_name_exist():
    places = ["workflow", "profiles", "envs", "config.yaml", "Snakefile", "Makefile"]
    found = subprocess.run(
        ["grep", "-rIoE", r"\bdocs/[a-z_/-]+\.md(#[a-z0-9_-]+)?", *places], cwd=ROOT, capture_output=True, text=True
    )
    mentions = found.stdout.splitlines()
    assert "config.yaml:docs/blackbox.md" in mentions
    assert [each for each in mentions if is_broken(each.partition(":")[2], ROOT)] == []


def test_the_readme_links_to_every_page():
    linked = {ROOT / link.partition("#")[0] for link in pages.links(PAGES[0])}
    assert [pages.name(page) for page in PAGES[1:] if page not in linked] == []


def test_every_image_is_shown_somewhere():
    shown = {(page.parent / link).resolve() for page in PAGES for link in pages.links(page)}
    assert [image.name for image in (ROOT / "docs/images").iterdir() if image not in shown] == []


@each_page
def test_the_source_that_a_page_names_exists(page):
    """Such as `logs/instances.py: level_instances`."""
    for span in pages.code_spans(page):
        if found := re.fullmatch(r"(\w+/[\w/]+\.py)(?:: (\w+))?", span):
            source = next((each for each in (PACKAGE / found[1], ROOT / found[1]) if each.exists()), None)
            assert source, span
            assert not found[2] or re.search(rf"(def|class) {found[2]}\b", source.read_text(encoding="utf-8")), span


@each_page
def test_commands_in_the_prose_exist_with_their_options(page):
    for span in pages.code_spans(page):
        if found := re.match(r"mrin ([a-z][\w-]*)", span):
            with in_this_process():
                command = main.get_command(click.Context(main), found[1])
            assert command, span
            options = {"--help", *(name for each in command.params for name in each.opts)}
            assert found[1] == "run" or set(re.findall(r" (--[\w-]+)", span)) <= options, span


@each_page
def test_the_examples_parse(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Reader(page, really=False).follow()


@pytest.mark.parametrize(
    ("language", "text", "cause"),
    [
        ("sh", "mrin explain level.csv --strat 20", "--strat"),
        ("sh", "mrin explian level.csv", "no such command"),
        ("sh", "mrin run evalute", "no such target"),
        ("sh", "mrin run --coers 2", "unrecognized arguments"),
        ("sh", "mrin run --config training.epoch=2", "epoch"),
        ("sh", "make tset", "no such target"),
        ("sh", "rsync a b", "not among"),
        ("console", '$ pip install ".[sevre]"', "sevre"),
        ("yaml", "trainig: {epochs: 2}", "trainig"),
        ("python", "run = (", "SyntaxError"),
        ("shell", "mrin run", "the language"),
    ],
)
def test_a_wrong_example_fails_with_its_place(language, text, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pages, "blocks", lambda _: [pages.Block("new.md:3", language, text)])
    with pytest.raises(AssertionError, match=rf"(?s)^new\.md:3: .*\n\n.*{cause}"):
        Reader(None, really=False).follow()


def test_a_link_to_a_missing_page_or_heading_is_broken(tmp_path):
    (tmp_path / "a.md").write_text("# `mrin`: the paper's way\n\n## Limits\n\n## Limits\n\n```sh\n# no heading\n```\n")
    assert pages.anchors(tmp_path / "a.md") == {"mrin-the-papers-way", "limits", "limits-1"}
    assert [is_broken(each, tmp_path) for each in ("a.md#limits", "a.md#no-heading", "b.md")] == [False, True, True]

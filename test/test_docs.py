"""Every relative link in the Markdown files points to an existing file and heading."""

import re
from urllib.parse import unquote, urlsplit

import pytest

from support.cli import REPOSITORY_ROOT

PAGES = sorted([*REPOSITORY_ROOT.glob("*.md"), *REPOSITORY_ROOT.glob("docs/*.md")])
FENCED_CODE = re.compile(r"^\s*```.*?^\s*```", re.MULTILINE | re.DOTALL)
INLINE_CODE = re.compile(r"`[^`\n]*`")
LINK_TARGET = re.compile(r"\]\(([^)\s]+)\)")
HEADING = re.compile(r"^#+ (.+)$", re.MULTILINE)


def read_prose(page):
    return FENCED_CODE.sub("", page.read_text("utf-8"))


def list_anchors(page):
    """Return the anchors that GitHub generates for the page's headings."""
    return [re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in HEADING.findall(read_prose(page))]


def is_link_valid(page, link):
    url = urlsplit(link)
    if url.scheme:
        return True
    target = page.parent / unquote(url.path) if url.path else page
    return target.exists() and (not url.fragment or url.fragment in list_anchors(target))


def find_broken_links(page):
    links = LINK_TARGET.findall(INLINE_CODE.sub("", read_prose(page)))
    return [link for link in links if not is_link_valid(page, link)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_relative_links_resolve(page):
    assert find_broken_links(page) == []


def test_find_broken_links_missing_file_and_heading_are_reported(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# The `hoi` command\n[a](#the-hoi-command) [b](page.md#absent) ![c](absent.png) `[d](code)`")
    assert find_broken_links(page) == ["page.md#absent", "absent.png"]

"""The manual's links lead somewhere, the names that it gives exist, and the README's code runs."""

import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("manual_page", PAGES, ids=lambda page: page.name)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


@each_page
def test_links_lead_somewhere(manual_page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", manual_page.read_text()):
        target = manual_page.parent / file if file else manual_page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


@each_page
def test_library_names_exist(manual_page):
    text = manual_page.read_text()
    names = re.findall(r"\btocsin\.(?:runtime|power|comms|models|agents|sim)\b[\w.]*\w", text)
    for module, imported in re.findall(r"^from (tocsin\S+) import (.*)", text, re.MULTILINE):
        names += [f"{module}.{name}" for name in imported.split(", ")]
    for name in names:
        pkgutil.resolve_name(name)


def test_the_readme_lists_every_page():
    assert [
        page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()
    ] == []


def test_the_readmes_agent_passes_its_test(tmp_path):
    (code,) = re.findall(r"```python\n(.*?)```", PAGES[0].read_text(), re.DOTALL)
    (tmp_path / "test_readme.py").write_text(code)
    subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, check=True)

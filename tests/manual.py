"""The manual's pages, and the commands in them."""

import re

from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("egs/*/README.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


def lines(block):
    """Its commands, without their comments."""
    return [re.sub(r"\s+# .*", "", line) for line in block.replace("\\\n", " ").splitlines() if line.strip()]


def inline(page):
    """What stands between backticks in its prose and tables."""
    return re.findall(r"`([^`]+)`", re.sub(r"(?s)```.*?```", "", (ROOT / page).read_text()).replace("\n", " "))

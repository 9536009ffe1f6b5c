"""Checks the links between the manual's Markdown pages."""

import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit


def without_code_blocks(page: Path) -> str:
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page: Path) -> set[str]:
    """As GitHub makes them from headings: lower case, dashes for spaces, no punctuation, and repeats numbered."""
    headings = re.findall(r"^#+ (.*)", without_code_blocks(page), re.MULTILINE)
    names = Counter(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)
    return {f"{name}-{repeat}" if repeat else name for name, count in names.items() for repeat in range(count)}


def resolves(link: str, page: Path, root: Path) -> bool:
    url = urlsplit(link)
    if url.scheme:
        return True
    target = (page.parent / unquote(url.path) if url.path else page).resolve()
    if not target.is_relative_to(root.resolve()) or not target.exists():
        return False
    return not url.fragment or (target.suffix == ".md" and url.fragment in anchors(target))


def dead_links(root: Path) -> list[str]:
    """The relative links that lead to no file or heading under `root`, the folder with the README."""
    pages = {root / "README.md", *root.glob("*.md"), *root.glob("docs/**/*.md"), *root.glob("examples/**/*.md")}
    return [
        f"{page.relative_to(root)}: {link}"
        for page in sorted(pages)
        for link in re.findall(r"\]\(([^)\s]+)", re.sub(r"`[^`]*`", "", without_code_blocks(page)))
        if not resolves(link, page, root)
    ]

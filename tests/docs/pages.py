"""The README and the pages of docs/, as a Markdown parser reads them."""

import re
from dataclasses import dataclass

from markdown_it import MarkdownIt

from tests.programs import ROOT

# Any continued lines, and then a last line or a here-document.
_COMMAND = r"(?:.*\\\n)*(?:.*<<'END'\n(?s:.*?)\nEND$|.+)"


@dataclass(frozen=True)
class Block:
    language: str
    title: str | None
    text: str
    line: int

    def commands(self):
        """Each shell command, and the output that the page shows for it, or None."""
        if self.language == "sh":
            return [(each, None) for each in re.findall(rf"(?m)^(?!#){_COMMAND}", self.text)]
        if self.language == "console":
            return re.findall(rf"(?m)^\$ ({_COMMAND})\n((?:(?!\$ ).*\n)*)", self.text)
        return []

    def can_run(self):
        return bool(self.title or self.language == "python" or self.commands())


class Page:
    def __init__(self, path):
        self.path, self.name, self.text = path, path.name, path.read_text("utf-8")
        self._tokens = MarkdownIt().enable("table").parse(self.text)
        self.blocks = [_block(token) for token in self._tokens if token.type in ("fence", "code_block")]
        inlines = [child for token in self._tokens for child in token.children or ()]
        self.spans = [each.content for each in inlines if each.type == "code_inline"]
        self.links = [link for each in inlines if (link := each.attrGet("href") or each.attrGet("src"))]

    def commands(self):
        return [command for block in self.blocks for command, _ in block.commands()]

    def anchors(self):
        """As GitHub makes them from the headings."""
        return {
            re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in self._after("heading_open")
        }

    def table(self, *header):
        """The rows of the table that has this header."""
        rows = re.search(rf"(?m)^\| {' [|] '.join(header)} \|\n.*\n((?:\|.*\n)+)", self.text)[1]
        return [[cell.strip() for cell in re.split(r"(?<!\\)\|", row)[1:-1]] for row in rows.splitlines()]

    def _after(self, kind):
        return [self._tokens[at + 1].content for at, token in enumerate(self._tokens) if token.type == kind]


def _block(token):
    language, title = re.match(r'(\w*)(?: title="(.*)")?', token.info).groups()
    return Block(language, title, token.content, token.map[0] + 1)


PAGES = {path.name: Page(path) for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}

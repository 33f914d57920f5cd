"""The apostrophe that keeps a spreadsheet from running a CSV cell as a formula."""

import re

_FORMULA = re.compile(r"\s*[=@]|\s*[-+](?!([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?\Z|\Z)|[\t\r]")


def guarded(text: str) -> str:
    return "'" + text if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text

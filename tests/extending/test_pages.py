"""The examples in the docs run as they are written."""

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page", ["own-metrics.md", "pca.md", "rows.md", "sklearn.md", "tuning.md"])
def test_the_examples_hold(page):
    examples = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
    assert examples
    exec("\n".join(examples), {})

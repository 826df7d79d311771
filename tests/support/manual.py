"""The manual's examples, so that tests run what readers copy."""

import re

from tests.support.needs import ROOT


def examples(page, language):
    """The page's fenced blocks in that language, in order."""
    text = (ROOT / "docs" / page).read_text()
    found = re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert found, f"{page} has no example in {language}"
    return found

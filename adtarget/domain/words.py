"""Splits text into words, in any script."""

import re
import unicodedata

_UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af"
_WORD = re.compile(f"([{_UNSPACED}]+)|([^\\W_{_UNSPACED}]+)")


def words(text: str) -> list[str]:
    """Chinese, Japanese and Korean give each character and each pair of neighbours."""
    found = []
    for run, word in _WORD.findall(unicodedata.normalize("NFKC", text).casefold()):
        if word:
            found.append(word)
        else:
            found += [*run, *(run[n : n + 2] for n in range(len(run) - 1))]
    return found


def query_words(text: str) -> list[str]:
    """As `words`, but a character counts alone only where it stands alone."""
    found = []
    for run, word in _WORD.findall(unicodedata.normalize("NFKC", text).casefold()):
        found += [word] if word else [run[n : n + 2] for n in range(max(1, len(run) - 1))]
    return found


def tokens(text: str) -> tuple[str, ...]:
    """The words in their order, where Chinese, Japanese and Korean give each character."""
    pairs = _WORD.findall(unicodedata.normalize("NFKC", text).casefold())
    return tuple(token for run, word in pairs for token in run or [word])

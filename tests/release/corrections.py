"""Answers that differ from the release's on purpose. The recordings themselves are never edited.

A failing test prints the place of each difference. To accept one, add a line such as:

    Correction("push by user > body > ads > 0 > reason", "interests", "It named the wrong one."),

The new value is then required as strictly as the recorded one was. Give GONE for a removed field.
"""

from tests.release.comparing import GONE, Correction  # noqa: F401

CORRECTIONS = []

# For the few answers that differ between the release's store and its restored export.
ON_THE_STORE = []
AFTER_A_RESTORE = []

"""Answers that differ from the release's on purpose. The recordings themselves are never edited.

A failing test prints the place of each difference. To accept one, add a line such as:

    Correction("push by user > body > ads > 0 > reason", "interests", "It named the wrong one."),

The new value is then required as strictly as the recorded one was. Give GONE for a removed field.
"""

from tests.release.comparing import GONE, Correction  # noqa: F401

CORRECTIONS = [
    Correction(
        "a merchant's own page > shows",
        "62 22.933456 30 3 153 10 5100.0 7.20 0 4 T1 5.31 1 19 5.00 2 V3 3.123456 2.30 C2 0.00 20"
        " C5 S6 B6 18 T4 B3 16 S3 14 B4 T3 B5 S1 C1 C4 C6 T6 B1 C3 T2 T5 B2 S4 9",
        "It gave competitors' exact units sold, such as 5, 6 and 7.",
    ),
]

# For the few answers that differ between the release's store and its restored export.
ON_THE_STORE = []
AFTER_A_RESTORE = []

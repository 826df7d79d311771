"""Failures whose message is written for the user."""


class Problem(Exception):
    """Something that stops the work, described with its cause and, where known, its cure."""


class Invalid(Problem):
    """One field's value cannot be accepted."""

    def __init__(self, field: str, reason: str, value: object = None) -> None:
        self.field = field
        self.reason = reason
        shown = "" if value is None else f' "{shorten(value)}"'
        super().__init__(f"{field}{shown} {reason}")


def shorten(value: object) -> str:
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(value)[:61])
    return text if len(text) <= 60 else text[:57] + "..."

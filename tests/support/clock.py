from datetime import datetime


class Now:
    """A clock that moves only when a test moves it."""

    def __init__(self, iso="2024-06-01T12:00:00Z"):
        self.set(iso)

    def set(self, iso):
        self.time = int(datetime.fromisoformat(iso).timestamp() * 1000)

    def advance(self, seconds):
        self.time += seconds * 1000

    def __call__(self):
        return self.time

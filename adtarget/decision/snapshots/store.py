"""Where snapshots are published: a folder or object storage, with a pointer to the current one."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import fsspec

from adtarget.decision.snapshots.snapshot import MANIFEST, verify
from adtarget.domain.errors import Problem

_ID = re.compile(r"\d{8}T\d{9}Z")


class SnapshotStore:
    def __init__(self, url: str) -> None:
        self._url = url
        try:
            self._files, root = fsspec.url_to_fs(url, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise Problem(f"ADTARGET_SNAPSHOTS: {error}. For S3, install the extra s3") from None
        self._root = root.rstrip("/")
        self.is_local = "file" in self._files.protocol

    def current(self) -> str | None:
        with self._failing():
            try:
                return str(self._files.cat_file(f"{self._root}/current").decode().strip())
            except FileNotFoundError:
                return None

    def ids(self) -> list[str]:
        """The whole snapshots, oldest first."""
        with self._failing():
            return [
                n for n in self._folders() if self._files.exists(f"{self._root}/{n}/{MANIFEST}")
            ]

    def publish(self, snapshot_id: str, folder: Path) -> None:
        """The manifest goes last, and then the pointer, so that no one sees half a snapshot."""
        with self._failing():
            if self.is_local:
                self._files.makedirs(f"{self._root}/{snapshot_id}")
            for path in sorted(folder.iterdir(), key=lambda path: path.name == MANIFEST):
                self._files.put_file(str(path), f"{self._root}/{snapshot_id}/{path.name}")
        self.point_at(snapshot_id)

    def point_at(self, snapshot_id: str) -> None:
        pointer = f"{self._root}/current"
        with self._failing():
            # An object appears whole. A file does so only by being renamed.
            self._files.pipe_file(pointer + ".new" * self.is_local, snapshot_id.encode())
            if self.is_local:
                Path(pointer + ".new").replace(pointer)

    def fetch(self, snapshot_id: str, folder: Path) -> None:
        """Copy a snapshot into an empty folder, and verify it."""
        try:
            if not _ID.fullmatch(snapshot_id):
                raise Problem("that is not a snapshot's id")
            with self._failing():
                for path in self._files.ls(f"{self._root}/{snapshot_id}", detail=False):
                    self._files.get_file(path, str(folder / Path(path).name))
            verify(folder)
        except Problem as error:
            raise Problem(f"snapshot {snapshot_id} is refused: {error}") from None

    def prune(self, keep: int) -> None:
        """Also removes what a killed build left, so call it only while no other can run."""
        kept = {*self.ids()[-keep:], self.current()}
        with self._failing():
            for name in set(self._folders()) - kept:
                # Some object stores go on listing a folder that has been emptied.
                with suppress(FileNotFoundError):
                    self._files.rm(f"{self._root}/{name}", recursive=True)

    def _folders(self) -> list[str]:
        try:
            names = (Path(path).name for path in self._files.ls(self._root, detail=False))
        except FileNotFoundError:
            return []
        return sorted(filter(_ID.fullmatch, names))

    @contextmanager
    def _failing(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Each kind of storage has errors of its own.
            raise Problem(f"the snapshots at {self._url} failed: {error!r}") from error

"""A snapshot's folder: a RocksDB of lookups, arrays beside it, and a manifest of checksums.

Within a snapshot an ad is a number: its place among the catalogue's ids, sorted.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import orjson
from numpy.typing import NDArray
from rocksdict import AccessType, DBCompressionType, Options, Rdict, WriteOptions

from adtarget.domain.errors import Problem
from adtarget.domain.times import parse_time

FORMAT = 1
MANIFEST = "manifest.json"

Array = NDArray[Any]
T = TypeVar("T")

_SCORED = np.dtype([("ad", "<i4"), ("score", "<f8")])


class Snapshot:
    SCORED = _SCORED

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest: dict[str, Any] = orjson.loads((folder / MANIFEST).read_bytes())
        self.id: str = self.manifest["id"]
        self.created = parse_time(self.manifest["created"], UTC)
        self._db = Rdict(str(folder), Options(raw_mode=True), access_type=AccessType.read_only())
        # Mapped now, so that the folder can be pruned while this is still in use.
        self.arrays: dict[str, Array] = {
            path.stem: np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
            for path in folder.glob("*.npy")
        }
        self._prepared: dict[Callable[..., Any], Any] = {}
        self.number = lru_cache(20_000)(partial(_number, self._db))
        text, ends = self.arrays["id_text"], self.arrays["id_ends"]
        self.ad_id = lru_cache(20_000)(lambda n: text[ends[n] : ends[n + 1]].tobytes().decode())

    def get(self, kind: str, key: str) -> bytes | None:
        value: bytes | None = self._db.get(_key(kind, key))
        return value

    def json(self, kind: str, key: str = "") -> Any:
        value = self.get(kind, key)
        return value and orjson.loads(value)

    def scored(self, kind: str, key: str) -> Array:
        """Ads with their scores, best first, as the fields `ad` and `score`."""
        return np.frombuffer(self.get(kind, key) or b"", _SCORED)

    def named(self, scored: Array) -> Iterator[tuple[str, float]]:
        for first in range(0, len(scored), 100):
            yield from (
                (self.ad_id(ad), score) for ad, score in scored[first : first + 100].tolist()
            )

    def prepared(self, prepare: Callable[["Snapshot"], T]) -> T:
        """What `prepare` makes of this snapshot, made once."""
        if prepare not in self._prepared:
            self._prepared[prepare] = prepare(self)
        result: T = self._prepared[prepare]
        return result


class SnapshotWriter:
    def __init__(self, folder: Path, ad_ids: Sequence[str]) -> None:
        self.folder = folder
        options = Options(raw_mode=True)
        options.set_compression_type(DBCompressionType.lz4())
        self._db = Rdict(str(folder), options)
        unlogged = WriteOptions()
        unlogged.disable_wal = True  # type: ignore[method-assign, assignment]
        self._db.set_write_options(unlogged)
        self._content = hashlib.sha256()
        encoded = [ad_id.encode() for ad_id in ad_ids]
        self.put_array("id_text", np.frombuffer(b"".join(encoded) + b"\n", np.uint8))
        self.put_array("id_ends", np.cumsum([0, *map(len, encoded)]))
        for number, ad_id in enumerate(ad_ids):
            self.put("ad", ad_id, b"%d" % number)

    def put(self, kind: str, key: str, value: bytes) -> None:
        self._db[_key(kind, key)] = value
        self._content.update(_key(kind, key) + value)

    def put_json(self, kind: str, key: str, value: object) -> None:
        self.put(kind, key, orjson.dumps(value))

    def put_scored(self, kind: str, key: str, ads: Array, scores: Array) -> None:
        scored = np.empty(len(ads), _SCORED)
        scored["ad"], scored["score"] = ads, scores
        self.put(kind, key, scored.tobytes())

    def put_array(self, name: str, array: Array) -> None:
        np.save(self.folder / name, array, allow_pickle=False)
        self._content.update(array.tobytes())

    def finish(self, **about: object) -> dict[str, Any]:
        """Returns the manifest. Its `content` is the same for any two builds of the same data."""
        self._db.flush()
        self._db.close()
        for name in ("LOG", "LOCK"):
            (self.folder / name).unlink(missing_ok=True)
        files = {path.name: _checksum(path) for path in sorted(self.folder.iterdir())}
        manifest = {"format": FORMAT, **about, "content": self._content.hexdigest(), "files": files}
        (self.folder / MANIFEST).write_bytes(orjson.dumps(manifest, option=orjson.OPT_INDENT_2))
        return manifest


def verify(folder: Path) -> None:
    try:
        manifest = orjson.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] != FORMAT:
            raise Problem(f"its format is {manifest['format']}, and this release reads {FORMAT}")
        for name, checksum in manifest["files"].items():
            if _checksum(folder / name) != checksum:
                raise Problem(f"its file {name} is damaged")
    except (FileNotFoundError, ValueError, LookupError, TypeError) as error:
        raise Problem(f"it is incomplete: {error}") from None


def _number(db: Rdict, ad_id: str) -> int | None:
    value = db.get(_key("ad", ad_id))
    return None if value is None else int(value)


def _key(kind: str, key: str) -> bytes:
    return f"{kind}:{key}".encode()


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

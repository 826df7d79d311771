"""The `ADTARGET_` environment variables."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit
from zoneinfo import ZoneInfo

from platformdirs import user_data_path

from adtarget.domain import values
from adtarget.domain.fields import Field, parse_fields

SIMILARITY_SOURCES = ("cooccurrence", "text", "industry")


@dataclass(frozen=True, slots=True)
class HBaseAddress:
    servers: tuple[tuple[str, int], ...]
    namespace: str | None = None
    transport: str = "buffered"
    protocol: str = "binary"

    def __str__(self) -> str:
        servers = ",".join(f"{host}:{port}" for host, port in self.servers)
        return f"hbase://{servers}" + (f"/{self.namespace}" if self.namespace else "")


@dataclass(frozen=True, slots=True)
class Settings:
    home: Path = field(default_factory=lambda: user_data_path("adtarget"))
    store: HBaseAddress | None = None
    api_key: str | None = field(default=None, repr=False)
    zone: tzinfo = UTC
    strategy: str = "industry"
    interest_days: float | None = None
    geoip: Path | None = None
    secret: str | None = field(default=None, repr=False)
    public_url: str | None = None
    trusted_proxies: tuple[IPv4Network | IPv6Network, ...] = ()
    currency: str = "USD"
    click_rate: float = 0.005
    flood: int = 60
    shared_users: int = 10
    retention_days: float | None = None
    experiment: tuple[tuple[str, float], ...] = ()
    profit_weight: float = 0
    exploration: float = 0.01
    rating_distance: float = 1
    good_rating: float = 4
    snapshots: str | None = None
    snapshots_kept: int = 3
    snapshot_poll: float | None = None
    redis_url: str | None = field(default=None, repr=False)
    spark_master: str | None = None
    build_folder: Path | None = None
    build_memory: int = 1536
    min_baskets: int | None = None
    best_sellers: int = 20
    sales_days: int = 180
    search_days: int = 30
    similarity: tuple[tuple[str, float], ...] = (("cooccurrence", 6), ("text", 3), ("industry", 1))


def hbase_address(written: str) -> HBaseAddress:
    url = urlsplit(written.strip())
    namespace = url.path.strip("/")
    servers = [urlsplit(f"//{server.strip()}") for server in url.netloc.split(",")]
    if url.scheme != "hbase" or not all(server.hostname for server in servers):
        raise ValueError("must be hbase://HOST:PORT, optionally with /NAMESPACE")
    if not re.fullmatch(r"\w*", namespace, re.ASCII):
        raise ValueError("has a namespace with other than letters, digits and underscores")
    options = dict(parse_qsl(url.query))
    for option, choice in options.items():
        if choice not in _THRIFT_OPTIONS.get(option, ()):
            raise ValueError("takes only ?transport=buffered|framed and protocol=binary|compact")
    hosts = tuple((server.hostname or "", server.port or 9090) for server in servers)
    return HBaseAddress(hosts, namespace or None, **options)


def time_zone(written: str) -> tzinfo:
    try:
        return UTC if written.strip().upper() == "UTC" else ZoneInfo(written.strip())
    except (KeyError, ValueError, OSError):
        raise ValueError("is not a time zone such as Asia/Shanghai") from None


def _path(written: str) -> Path:
    return Path(written).expanduser().absolute()


def _positive(written: str) -> float:
    if (amount := values.number(written)) <= 0:
        raise ValueError("must be above 0")
    return amount


def _share(written: str) -> float:
    if not 0 <= (share := values.number(written)) <= 1:
        raise ValueError("must be from 0 to 1")
    return share


def _networks(written: str) -> tuple[IPv4Network | IPv6Network, ...]:
    return tuple(ip_network(part, strict=False) for part in written.replace(",", " ").split())


def _currency(written: str) -> str:
    if not re.fullmatch("[A-Za-z]{3}", written.strip()):
        raise ValueError("is not a currency code such as USD")
    return written.strip().upper()


def _weights(written: str) -> tuple[tuple[str, float], ...]:
    pairs = [part.partition("=") for part in written.split(",") if part.strip()]
    weights = tuple((name.strip(), values.number(weight or 1)) for name, _, weight in pairs)
    if not any(weight for _, weight in weights) or any(weight < 0 for _, weight in weights):
        raise ValueError("must be NAME=WEIGHT,... with no weight below 0 and one above")
    return weights


def _similarity(written: str) -> tuple[tuple[str, float], ...]:
    if not dict(weights := _weights(written)).keys() <= set(SIMILARITY_SOURCES):
        raise ValueError(f"may weigh only {', '.join(SIMILARITY_SOURCES)}")
    return weights


def _setting(attribute: str, parse: Callable[[str], Any]) -> Field:
    return Field(attribute, parse, about="")


_THRIFT_OPTIONS = {"transport": ("buffered", "framed"), "protocol": ("binary", "compact")}
_VARIABLES = {
    "ADTARGET_HOME": _setting("home", _path),
    "ADTARGET_STORE": _setting("store", hbase_address),
    "ADTARGET_API_KEY": _setting("api_key", str.strip),
    "ADTARGET_TIMEZONE": _setting("zone", time_zone),
    "ADTARGET_GEOIP": _setting("geoip", _path),
    "ADTARGET_SECRET": _setting("secret", str.strip),
    "ADTARGET_PUBLIC_URL": _setting("public_url", lambda url: values.web_address(url).rstrip("/")),
    "ADTARGET_TRUSTED_PROXIES": _setting("trusted_proxies", _networks),
    "ADTARGET_CURRENCY": _setting("currency", _currency),
    "ADTARGET_CLICK_RATE": _setting("click_rate", _share),
    "ADTARGET_FLOOD_CLICKS": _setting("flood", values.integer(1, 10_000)),
    "ADTARGET_SHARED_USERS": _setting("crowd", values.integer(2, 1000)),
    "ADTARGET_RETENTION_DAYS": _setting("retention_days", _positive),
    "ADTARGET_SNAPSHOTS": _setting("snapshots", str.strip),
    "ADTARGET_SNAPSHOTS_KEPT": _setting("snapshots_kept", values.integer(1, 1000)),
    "ADTARGET_SNAPSHOT_POLL": _setting("snapshot_poll", _positive),
    "ADTARGET_REDIS_URL": _setting("redis_url", str.strip),
    "ADTARGET_SPARK_MASTER": _setting("spark_master", str.strip),
    "ADTARGET_BUILD_FOLDER": _setting("build_folder", _path),
    "ADTARGET_BUILD_MEMORY": _setting("build_memory", values.integer(256)),
    "ADTARGET_MIN_BASKETS": _setting("min_baskets", values.integer(1)),
    "ADTARGET_BEST_SELLERS": _setting("best_sellers", values.integer(1, 1000)),
    "ADTARGET_SALES_DAYS": _setting("sales_days", values.integer(1, 100_000)),
    "ADTARGET_SEARCH_DAYS": _setting("search_days", values.integer(1, 100_000)),
    "ADTARGET_SIMILARITY": _setting("similarity", _similarity),
    "ADTARGET_EXPERIMENT": _setting("experiment", _weights),
    "ADTARGET_PROFIT_WEIGHT": _setting("profit_weight", _share),
    "ADTARGET_EXPLORATION": _setting("exploration", _share),
    "ADTARGET_RATING_DISTANCE": _setting("rating_distance", values.number),
    "ADTARGET_GOOD_RATING": _setting("good_rating", values.number),
    "ADTARGET_STRATEGY": _setting("strategy", values.name),
    "ADTARGET_INTEREST_DAYS": _setting("interest_days", _positive),
}


def read_settings(environment: Mapping[str, str]) -> Settings:
    """A variable that is empty counts as unset."""
    given = {name: environment.get(name) for name in _VARIABLES}
    return Settings(**parse_fields(_VARIABLES, given))

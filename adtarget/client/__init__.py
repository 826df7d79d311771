"""A client for the HTTP API. It imports urllib3, and nothing of the server. See docs/python.md."""

from adtarget.client.api import Client
from adtarget.client.batch import EventBatch
from adtarget.client.errors import ApiError, BatchFull, Error, Failure, NoAnswer, NotStored

__all__ = [
    "ApiError",
    "BatchFull",
    "Client",
    "Error",
    "EventBatch",
    "Failure",
    "NoAnswer",
    "NotStored",
]

"""The HTTP service."""

from adtarget.web.app import create_app

__all__ = ["create_app"]

"""The console: pages rendered on the server, with no script."""

from adtarget.web.console import ads, figures, merchants, visitors
from adtarget.web.console.session import routes

# Importing these is what adds their pages to the routes.
__all__ = ["ads", "figures", "merchants", "routes", "visitors"]

"""The console: HTML pages rendered on the server, with no JavaScript.

To add a page, write a view on `pages.routes` that returns `render_page(...)`, and a template in
`templates/console`. `session` then requires an admin's key for it, and a CSRF token on its forms.
"""

from adtarget.web.console import ads, figures, filters, merchants, session, visitors
from adtarget.web.console.pages import routes

# Importing these modules registers their views, hooks and template filters on `routes`.
__all__ = ["ads", "figures", "filters", "merchants", "routes", "session", "visitors"]

"""The console: HTML pages rendered on the server, which work without JavaScript.

To add a page, write a view on `pages.routes` that returns `render_page(...)`, and a template in
`templates/console`, and name it in `navigation`. `session` then requires an admin's key for it,
unless it is `open_to` merchants, and a CSRF token on its forms. The shared parts are `listing`,
`forms` with `inputs`, `charts`, `filters`, and the templates' `macros.html`.
"""

from importlib import import_module
from pkgutil import iter_modules

from adtarget.web.console.pages import routes

__all__ = ["routes"]

# Importing a module registers its views, hooks and template filters on `routes`.
for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

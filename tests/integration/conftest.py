"""Tests against other programs, all on loopback. They run only when this folder is named."""

from tests.browser.conftest import browser, dashboard, serve

__all__ = ["browser", "dashboard", "serve"]

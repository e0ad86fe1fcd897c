"""The page's tests run in Chromium, or with WCPROF_BROWSER=firefox, in Debian's Firefox."""

import os
from pathlib import Path

import pytest
from support import wcprof
from support.browser import Page, start_firefox


@pytest.fixture(scope="session")
def browser(request):
    if os.environ.get("WCPROF_BROWSER") != "firefox":
        yield request.getfixturevalue("chromium")
        return
    with start_firefox() as driver:
        yield driver


@pytest.fixture
def show(browser):
    """Opens the page of a synthetic profile."""
    pages = []

    def open_page(profile, *options):
        wcprof("report", profile.save(), "-o", "out.html", *options)
        pages.append(Page(browser, Path("out.html")))
        return pages[-1]

    yield open_page
    for page in pages:
        page.check()

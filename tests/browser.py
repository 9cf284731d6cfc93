"""A headless Chromium in which any console message or network request fails the test."""

import pytest

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser(tool):
    from playwright.sync_api import sync_playwright

    executable = tool("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=FLAGS)


@pytest.fixture
def follow(tab):
    """Click a link by its name, and wait for the page that it opens."""

    def click(name, within=tab):
        with tab.expect_navigation():
            within.get_by_role("link", name=name).first.click()

    return click


@pytest.fixture
def tab(browser):
    page = browser.new_page(offline=True)
    complaints = []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.on("request", lambda r: r.url.startswith("file:") or complaints.append(r.url))
    yield page
    page.close()
    assert complaints == []

from contextlib import chdir

import pytest

from termsift.cli.main import run


@pytest.fixture(scope="session")
def report_file(examples, tmp_path_factory):
    """The page of the English example, beside its model.json."""
    folder = tmp_path_factory.mktemp("report")
    with chdir(folder):
        arguments = ["-o", "model.json", "--terms", "200", "--report", "report.html"]
        assert run(["train", str(examples / "reviews_en.csv"), *arguments]) == 0
    return folder / "report.html"


@pytest.fixture
def visit(browser):
    """Opens a page. The test fails if it logs anything, raises, opens an alert or asks for anything else."""
    context = browser.new_context(offline=True, permissions=["clipboard-read", "clipboard-write"])
    faults = []

    def open_page(path, width=1200):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        page.goto(path.as_uri())
        return page

    open_page.faults = faults
    yield open_page
    context.close()
    assert not faults

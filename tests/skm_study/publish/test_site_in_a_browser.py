"""The published site in a headless Chromium, opened from disk."""

import re
import shutil
from itertools import groupby
from urllib.parse import urlencode

import pandas as pd
import pytest
from pages import site_problems
from playwright.sync_api import sync_playwright

import skm
from skm_study.project import folders
from skm_study.project.folders import Folder
from skm_study.publish import site
from skm_study.verdicts import claims

HOME = folders.published()
BROWSERS = ["chromium-headless-shell", "chromium", "google-chrome"]  # the first opens no windows
CHROMIUM = next(filter(None, map(shutil.which, BROWSERS)), None)
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True}
DESK = {"viewport": {"width": 1280, "height": 800}}

# Code, a wide table and a figure with no narrow version scroll by themselves.
OVERFLOWING = """() => [...document.querySelectorAll("article, article *")]
  .filter((x) => !x.matches("svg *, math *, figure > a *, pre *, .table-wrapper *"))
  .filter((x) => x.getBoundingClientRect().right > innerWidth)
  .map((x) => x.outerHTML.slice(0, 80))"""
LEAST_CONTRAST = """() => {
  const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3)
    .map((x) => ((x / 255 + 0.055) / 1.055) ** 2.4)
    .reduce((total, x, i) => total + x * [0.2126, 0.7152, 0.0722][i], 0.05);
  const ground = (x) => {
    const colour = getComputedStyle(x).backgroundColor;
    return colour.startsWith("rgba") ? ground(x.parentElement) : colour;
  };
  const written = [...document.querySelectorAll("article *")].filter((x) => x.textContent.trim());
  return Math.min(...written.map((x) => {
    const ratio = light(getComputedStyle(x).color) / light(ground(x));
    return Math.max(ratio, 1 / ratio);
  }));
}"""


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    copy = Folder(tmp_path_factory.mktemp("published"))
    for part in ("rendered", "results", "figures"):
        shutil.copytree(getattr(HOME, part), getattr(copy, part))
    return site.build(copy).parent


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("the site's tests need Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser, pages):
    """Any message in the console fails the test. A file that does not load leaves one."""
    complaints = []

    def open_page(name="index.html", **options):
        page = browser.new_page(offline=True, reduced_motion="reduce", **DESK | options)
        for event in ("console", "pageerror"):
            page.on(event, lambda what: complaints.append(what))
        page.goto((pages / name).as_uri())
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert complaints == []


def test_the_site_is_whole_and_needs_no_network(pages):
    text = (pages / "index.html").read_text(encoding="utf-8")
    assert site_problems(pages) == []
    assert all(f'.html#{name}"' in text for name in claims.rules())

    faults = '<script src="https://example.org/a.js"></script><a href="#nowhere">$x$</a>'
    (pages / "faulty.html").write_text(faults, encoding="utf-8")
    assert len(site_problems(pages)) == 3
    (pages / "faulty.html").unlink()


@pytest.mark.parametrize(
    ("query", "place", "words"),
    [
        ("learning rate", "17_why_it_works.html#at-a-high-learning-rate", "high learning rate"),
        ("save", "manual-estimators.html#saving", "A saved model"),
        ("install", "manual-install.html#installing", "Installing"),
        ("perceptron mistake", "10_perceptron_and_kernels.html#", "10 From the perceptron"),
        ("read_table", "manual-reference.html#skm.read_table", "The features and the target"),
        ("SKMHead", "manual-reference.html#skm.SKMHead", "as a Keras layer"),
        ("save a model", "manual-estimators.html#saving", "Saving"),
        ("choose a learning rate", "17_why_it_works.html#at-a-high-learning-rate", "rate"),
        ("joblib", "manual-estimators.html#saving", "joblib.dump"),
        ("EarlyStopping", "manual-library.html#the-head-as-a-keras-model", "EarlyStopping"),
    ],
)
def test_a_search_from_disk_has_the_right_place_among_its_first_three(visit, query, place, words):
    page = visit("manual-svm.html")
    page.get_by_role("textbox", name="Search").fill(query)
    page.keyboard.press("Enter")
    page.get_by_text("Search finished").wait_for()
    hits = page.locator(f"ul.search li:nth-child(-n+3):has([href^='{place}'])")
    assert words in hits.first.inner_text()


@pytest.mark.parametrize("query", ["", "a", "<img src=x>", "(*\\"])
def test_any_query_stays_text(visit, pages, query):
    page = visit("search.html")
    page.goto(f"{(pages / 'search.html').as_uri()}?{urlencode({'q': query})}")
    assert f"“{query}”" in page.get_by_role("status").inner_text()


def test_every_link_of_the_manual_is_still_a_link(pages):
    for path in (HOME.root / "docs").glob("*.md"):
        written = re.findall(r"\]\((?!#)", path.read_text(encoding="utf-8"))
        shown = (pages / f"manual-{path.stem}.html").read_text(encoding="utf-8")
        links = re.findall(
            r'<a class="reference external" href="(?!#)[^"]*">(?!<span class="viewc)', shown
        )
        assert len(links) == len(written), path.name


def test_the_reference_has_every_public_name_with_its_defaults_and_source(visit):
    page = visit("manual-reference.html")
    public = [f"{x.__name__}.{name}" for x in (skm, skm.baselines, skm.svm) for name in x.__all__]
    public += [f"skm_study.{x}" for x in ("compare", "intervals.mean", "search", "plot_search")]
    with_source = page.locator("dt:has(.viewcode-link)").evaluate_all(
        "(all) => all.map((x) => x.id)"
    )
    assert set(public) - set(with_source) == {"skm.baselines", "skm.svm"}
    assert "skm.SKMModel.train_step" not in with_source
    assert "n_features=10" in page.locator("[id='skm.make_ring']").inner_text()
    assert "gamma=1.0" in page.locator("[id='skm.SKMHead']").inner_text()
    assert re.findall(r"\*args|`| --|RETURN TYPE", page.locator("article").inner_text()) == []
    page.locator("[id='skm.SKMRegressor.explain'] .viewcode-link").click()
    assert page.locator(":target").inner_text().strip().startswith("def explain(")


def test_nothing_overflows_on_any_page(visit, pages):
    page, found = visit(), []
    alike = sorted(pages.glob("source-*.html"))[1:]  # each is one block of code
    for path in sorted(set(pages.glob("*.html")) - set(alike)):
        page.goto(path.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach((x) => (x.open = true))")
        for screen in (DESK, PHONE):
            page.set_viewport_size(screen["viewport"])
            found += [(path.name, screen, part) for part in page.evaluate(OVERFLOWING)]
    assert found == []

    page.evaluate("document.querySelector('h1').style.width = '200vw'")
    assert page.evaluate(OVERFLOWING)


def test_a_source_file_has_room_for_its_longest_lines(visit):
    lines = visit("source-src-skm-post.py.html").locator("pre > span[id]")
    assert (
        lines.evaluate_all(
            "(all) => new Set(all.map((x) => x.getBoundingClientRect().height)).size"
        )
        == 1
    )


def test_a_phone_gets_the_narrow_figures(visit):
    for screen, width in [(PHONE, 714), (DESK, 1080)]:
        images = visit("02_regularization.html", **screen).locator("article img")
        assert set(images.evaluate_all("(all) => all.map((x) => x.naturalWidth)")) == {width}


@pytest.mark.parametrize(("scheme", "is_dark"), [("light", False), ("dark", True)])
def test_text_and_code_stand_out_in_either_scheme(visit, scheme, is_dark):
    page = visit(color_scheme=scheme)
    ground = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (int(re.findall(r"\d+", ground)[0]) < 128) == is_dark
    assert page.evaluate(LEAST_CONTRAST) >= 4.5


def test_the_sidebar_opens_at_the_current_page(visit):
    assert 0 < visit("manual-svm.html").locator(".current-page").bounding_box()["y"] < 700


def test_the_first_key_skips_the_contents(visit):
    page = visit()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.closest('article') !== null")


IN_VIEW = """() => {
  const box = document.activeElement.getBoundingClientRect();
  return box.right > 0 && box.left < innerWidth;
}"""


@pytest.mark.parametrize(
    ("width", "name", "drawer"),
    [
        (960, "navigation", ".sidebar-drawer"),
        (960, "table of", ".toc-drawer"),
        (1280, "table of", ".toc-drawer"),
    ],
)
def test_a_drawer_takes_the_focus_only_once_a_key_has_opened_it(visit, width, name, drawer):
    page = visit("manual-install.html", viewport={"width": width, "height": 800})
    has_focus = page.locator(f"{drawer}:focus-within")
    # One lap only: a second scrolls up, and Furo then shows "Back to top" for a frame.
    stops = []
    page.keyboard.press("Tab")
    while page.locator(":focus").count() and len(stops) < 100:
        stops.append((page.evaluate(IN_VIEW), has_focus.count()))
        page.keyboard.press("Tab")
    assert 5 < len(stops) < 100
    assert set(stops) == {(True, 0)}
    button = page.get_by_role("button", name=name)
    button.press("Enter")
    page.wait_for_function(IN_VIEW)
    assert has_focus.count() == 1
    page.keyboard.press("Escape")
    assert button.evaluate("(x) => x === document.activeElement")
    assert page.locator(drawer).is_hidden()


def test_a_drawer_that_a_click_opened_closes_on_escape_and_after_a_choice(visit):
    page = visit("manual-estimators.html", viewport={"width": 960, "height": 800})
    drawer = page.locator(".toc-drawer")
    for close in (lambda: page.keyboard.press("Escape"), drawer.get_by_text("Saving").click):
        page.get_by_role("button", name="table of").click()
        assert drawer.is_visible()
        close()
        assert drawer.is_hidden()


def test_the_focus_stays_below_the_header_on_its_way_back(visit):
    page = visit("manual-running.html", viewport={"width": 960, "height": 500})
    links, header = page.locator("article a.reference"), page.locator(".mobile-header")
    links.last.focus()
    for _ in range(links.count() - 1):
        page.keyboard.press("Shift+Tab")
        assert page.locator(":focus").bounding_box()["y"] >= header.bounding_box()["height"]


def test_only_a_table_that_is_cut_says_so_and_it_keeps_its_row_names(visit):
    tables = visit("manual-performance.html", **PHONE).locator(".table-wrapper")
    hints = tables.evaluate_all(
        "(all) => all.map((x) => [x.scrollWidth > x.clientWidth, "
        "getComputedStyle(x, '::before').visibility].join())"
    )
    assert set(hints) == {"true,visible", "false,hidden"}
    tables.last.evaluate("(x) => (x.scrollLeft = 1000)")
    assert tables.last.evaluate("(x) => x.scrollLeft") > 0
    assert tables.last.locator("td").first.bounding_box()["x"] >= 0


HEIGHTS = """async () => {
  const heights = new Set();
  for (let frame = 0; frame < 4; frame++) {
    await new Promise(requestAnimationFrame);
    heights.add(document.documentElement.scrollHeight);
  }
  return heights.size;
}"""


def test_no_page_of_the_manual_changes_its_height_on_a_phone(visit, pages):
    page = visit(**PHONE)
    for path in pages.glob("manual-*.html"):
        page.goto(path.as_uri())
        for width in (360, 390, 414):
            page.set_viewport_size({"width": width, "height": 844})
            assert page.evaluate(HEIGHTS) == 1, (path.name, width)


def numbers_in(figure):
    return [float(x) for x in re.findall(r"-?\d\.\d\d", figure.locator("output").inner_text())]


@pytest.mark.parametrize("name", ["index.html", "01_smooth_kernel_machines.html"])
def test_the_query_follows_mouse_touch_and_keys_and_predicts_as_the_library_does(visit, name):
    rows = pd.read_csv(HOME.results / "01_query.csv")
    support, labels = rows[["x1", "x2"]][1:].to_numpy(), rows.label[1:].to_numpy()
    page = visit(name, **PHONE)
    figure = page.locator("[data-kind=query]")
    plane, seen = figure.locator("svg"), set()

    def check(x1, x2):
        marker = figure.locator(".query")
        at = [float(marker.get_attribute("cx")), -float(marker.get_attribute("cy"))]
        assert at == pytest.approx([x1, x2], abs=0.03)
        gamma = float(figure.locator("label b").inner_text())
        (expected,) = skm.kernel_average([at], support, labels, gamma=gamma, epsilon=0)
        assert numbers_in(figure) == pytest.approx([expected], abs=0.0051)
        seen.add(numbers_in(figure)[0])

    def pixel(x1, x2):
        box = plane.bounding_box()
        scale = box["width"] / plane.evaluate("(x) => x.viewBox.baseVal.width")
        return box["x"] + box["width"] / 2 + scale * x1, box["y"] + box["height"] / 2 - scale * x2

    plane.scroll_into_view_if_needed()
    check(rows.x1[0], rows.x2[0])
    page.touchscreen.tap(*pixel(0, 1.2))
    check(0, 1.2)
    page.mouse.move(*pixel(2, 2))
    page.mouse.down()
    page.mouse.move(*pixel(-1.5, -0.3))
    page.mouse.up()
    page.mouse.move(*pixel(2, 2))
    check(-1.5, -0.3)
    for key in ("ArrowRight", "ArrowRight", "ArrowDown", "Alt+ArrowRight"):
        page.keyboard.press(key)
    check(-1.3, -0.4)
    for key in ("Home", "End"):
        figure.get_by_role("slider").press(key)
        check(-1.3, -0.4)
    assert len(seen) >= 4


@pytest.mark.parametrize("name", ["index.html", "02_regularization.html"])
def test_the_embedding_follows_the_epoch_and_the_switch(visit, name):
    stages = pd.read_csv(HOME.results / "02_stages.csv").groupby("leave_one_out")
    figure = visit(name, **PHONE).locator("[data-kind=training]")

    def check(stage):
        assert numbers_in(figure) == pytest.approx([stage.accuracy, stage.correlation], abs=0.0051)
        tops = figure.locator("circle").evaluate_all(
            "(all) => all.map((x) => x.getBoundingClientRect().top)"
        )
        stored = stage.filter(like="point_").to_numpy(float)
        assert pd.Series(tops).corr(pd.Series(stored)) < -0.999

    check(stages.last().loc[True])
    figure.get_by_role("switch").tap()
    # Chromium ends a tap a moment later, and with it any press of Space that has begun.
    figure.locator(":active").first.wait_for(state="detached")
    check(stages.last().loc[False])
    figure.get_by_role("slider").press("Home")
    check(stages.first().loc[False])
    figure.get_by_role("switch").press("Space", delay=200)
    check(stages.first().loc[True])


def test_without_scripts_both_figures_are_still_there(visit):
    assert visit(java_script_enabled=False).locator("[data-kind] img:visible").count() == 2


LANDING = """([name, kinds]) => {
  location.hash = name;
  const share = (x) => {
    const box = x.getBoundingClientRect();
    return (Math.min(box.bottom, innerHeight) - Math.max(box.top, 0)) / box.height;
  };
  const best = (selector) => Math.max(0, ...[...document.querySelectorAll(selector)].map(share));
  return Math.min(best(kinds), best("blockquote:has(:target)"));
}"""


def test_each_verdict_link_lands_beside_its_figure(visit, pages):
    """An exact check may have a table instead."""
    page, in_view = visit(), {}
    for number, judged in groupby(claims.stored(HOME), lambda claim: claim["section"]):
        page.goto(next(pages.glob(f"{number}_*.html")).as_uri())
        for claim in judged:
            kinds = "figure, table" if claim["method"] == "exact" else ":has(:target) > figure"
            in_view[claim["id"]] = page.evaluate(LANDING, [claim["id"], kinds])
    assert {name: share for name, share in in_view.items() if share < 0.9} == {}


def test_a_figures_code_opens_below_it_and_leaves_the_history_alone(visit):
    page = visit("07_skm_implementation.html")
    assert page.locator("figure:not(:has(figcaption a[href$='.csv']))").count() == 0
    fold, figure = page.locator("figure + details").first, page.locator("figure").first
    fold.scroll_into_view_if_needed()
    before = figure.bounding_box(), page.evaluate("history.length")
    fold.locator("summary").click()
    assert '"models"' in fold.inner_text()
    assert (figure.bounding_box(), page.evaluate("history.length")) == before


def test_the_article_has_no_folds_and_its_figures_open_their_own_function(visit):
    page = visit()
    assert page.locator("article details").count() == 0
    page.locator("[data-kind=training] figcaption a").first.click()
    assert page.locator(":target").inner_text().startswith("def training(")


def test_back_leaves_a_figure_and_its_controls_alike(visit):
    page = visit()
    figure = page.locator("[data-kind=training]")
    states = {True: numbers_in(figure)}
    figure.get_by_role("switch").click()
    states[False] = numbers_in(figure)
    figure.locator("figcaption a").first.click()
    page.go_back()
    assert states[True] != states[False]
    assert numbers_in(figure) == states[figure.get_by_role("switch").is_checked()]

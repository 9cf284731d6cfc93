"""Runs of unusual shapes, and with hostile names, still give a sensible report."""

import re
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest

from passlab import PasslabError, report
from passlab.report import site
from passlab.report.pages import overview
from tests.report import made_up

COLORING = {"e": {"coloring": ["on", "off"]}}


def broken_links(page):
    return [
        (path, target)
        for path in page.parent.rglob("*.html")
        for target in re.findall(
            r'<(?:a|link|script)\b[^<>]* (?:href|src)="([^"#:]+)"', path.read_text()
        )
        if not (path.parent / unquote(target)).is_file()
    ]


def opened(tab, folder):
    page = report.render(folder)
    assert broken_links(page) == []
    tab.goto(page.as_uri())
    return tab.locator(".headline").first.inner_text()


def test_one_program_and_one_variant(tmp_path, tab, follow):
    assert "root slots 21" in opened(tab, made_up.write(tmp_path, {"e": {}}, ["only"], rounds=1))
    follow("Every metric")
    follow("only")
    assert (
        tab.locator("[data-name=values] tr", has_text="root slots").inner_text().split()[-1] == "21"
    )


def test_sizes_without_timing(tmp_path, tab):
    headline = opened(tab, made_up.write(tmp_path, COLORING, ["only"], rounds=0))
    assert headline == "Coloring off: 2.00× the root slots."
    assert tab.locator("figure h3").inner_text() == "Root slots"


def test_only_failures_come_first_with_their_logs_as_text(tmp_path, tab, monkeypatch):
    monkeypatch.setattr(overview, "_MOST_LOGS", 1)
    failed = {(program, f"coloring={value}") for program in "ab" for value in ("on", "off")}
    headline = opened(tab, made_up.write(tmp_path, COLORING, "ab", failed=failed))
    assert headline == "No result: 4 builds failed and none worked."
    first = tab.locator("section").first
    assert "<b>signal 11</b>" in first.inner_text()
    assert first.locator("pre").first.inner_text().startswith("<script>document.title")
    assert first.locator("[data-name=failures] tbody tr").count() == 4
    assert tab.title() == "Results · passlab"


def test_hostile_names_stay_text(tmp_path, tab, follow):
    names = ["</svg><img src=x>", "=cmd|$\\frac$", "../../up", "NA", "漢\x07"]
    made_up.write(tmp_path, {"<i>e</i>": COLORING["e"]}, names, warnings=["<u>busy</u>"])
    opened(tab, tmp_path)
    assert "<u>busy</u>" in tab.locator(".notice").inner_text()
    assert set(names[:4]) <= set(tab.locator("svg text").all_text_contents())
    follow("<i>e</i>")
    assert tab.locator("img, i, u").count() == 0
    with tab.expect_download() as download:
        tab.locator("[data-name=effects-wall_s]").get_by_role("link", name="CSV").click()
    assert "\n'=cmd" in download.value.path().read_text()
    follow("../../up")
    assert tab.locator("h1").inner_text() == "../../up"
    for figure in tmp_path.rglob("*.svg"):
        ElementTree.parse(figure)


def test_two_axes_heap_curves_and_a_long_table(tmp_path, tab, follow, monkeypatch):
    monkeypatch.setattr(site, "MOST_INLINE_ROWS", 9)
    vary = {"coloring": ["on", "off"], "heap": ["1.5", "2", "4"]}
    opened(tab, made_up.write(tmp_path, {"e": vary}))
    assert tab.locator(".headline").count() == 2
    follow("Every metric")
    figures = tab.locator("figure").evaluate_all("all => all.map(figure => figure.dataset.name)")
    assert {"axes-wall_s", "heap-wall_s", "heap-gc_s", "heap-pause_p99_s"} <= set(figures)
    follow("Open its 10 rows")
    assert tab.locator("tbody tr").count() == 10


def test_julia_beside_our_pass_and_the_lower_bound(tmp_path, tab, follow):
    made_up.write(tmp_path, {"e": {"coloring": ["off", "on"]}}, ["methods"], rounds=0)
    for path in [tmp_path / "manifest.json", *tmp_path.glob("tables/*.csv")]:
        path.write_text(path.read_text().replace("coloring=off", "julia"))
    headline = opened(tab, tmp_path)
    assert "0.50× the frame words" in headline
    assert "1.00× the lower bound" in headline
    assert "6 functions, equal in 2 and larger in 0" in tab.locator("figcaption").inner_text()
    follow("Every metric")
    largest = tab.locator("[data-name=frame-words] tbody tr").first
    assert largest.inner_text().split() == ["Main.f6", "12", "6", "6"]


def test_unsure_never_looks_like_same(tmp_path, tab, follow):
    opened(tab, made_up.write(tmp_path, COLORING, rounds=2))
    assert "unsure" in tab.locator(".headline .unsure").inner_text()
    follow("Every metric")
    shape = """e => [e.textContent, getComputedStyle(e, '::before').content,
        getComputedStyle(e).fontStyle]"""
    same, unsure = (
        tab.locator(f"[data-verdict={v}]").first.evaluate(shape) for v in ("same", "unsure")
    )
    assert all(one != other for one, other in zip(same, unsure, strict=True))


def test_log_outside_the_results_is_not_published(tmp_path):
    (tmp_path / "private").write_text("not for the report")
    folder = made_up.write(tmp_path / "r", {"e": {}}, ["a"], failed={("a", "default")})
    builds = folder / "tables/builds.csv"
    builds.write_text(builds.read_text().replace("logs/failure.log", "../private"))
    files = [path for path in report.render(folder).parent.rglob("*") if path.is_file()]
    assert not any(b"not for the report" in path.read_bytes() for path in files)


def test_only_a_report_is_replaced(tmp_path):
    folder = made_up.write(tmp_path / "r", {"e": {}}, ["a"], failed={("a", "default")})
    stale = report.render(folder).with_name("stale.html")
    stale.touch()
    report.render(folder)
    assert not stale.exists()
    with pytest.raises(PasslabError, match="something other than a report"):
        report.render(folder, output=tmp_path)
    assert (folder / "manifest.json").exists()

"""A real run's report, used from disk as a newcomer would use it."""

import csv
import io
import re
import shutil
import subprocess

import pytest

import passlab
from passlab import report
from passlab.report import wording
from passlab.support import cache
from passlab.support.errors import suggest
from tests.perf import several_functions
from tests.workflow.projects import write
from tests.workflow.test_run import LISTS

WIDE = "let[@inline never] wide x =\n" + "".join(
    f"  let name{n} = Sys.opaque_identity (ref x) in\n" for n in range(40)
)
WIDE += f"  let sum = Sys.opaque_identity (ref ({' + '.join(f'!name{n}' for n in range(40))})) in\n"
WIDE += "  print_newline (); !sum\nlet () = print_int (wide 1)\n"
LONG = "a rather long name of {} that goes on and on"
CONFIG = f"""
experiments:
  two: {{corpus: ocaml, vary: {{coloring: [on, off], slot_reset: [on, off]}}}}
  symbols: {{corpus: ocaml, programs: lists, vary: {{internalize: [main-only, none]}}}}
  levels:
    corpus: mine
    variants: {{O2: {{}}, {LONG.format("O0")}: {{opt: O0}}, {LONG.format("O3")}: {{opt: O3}}}}
sampling: {{rounds: 8, turns: false, profile_s: 0.05}}
history: history
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory, cli):
    folder = tmp_path_factory.mktemp("browsed")
    shared = 'let () = Printf.printf "%s" (String.sub "ab" 1 1)\n'
    files = {
        "config.yaml": CONFIG,
        "bench/ocaml/lists/main.ml": LISTS + shared,
        "bench/ocaml/lists/bench.yaml": "args: 100000",
        "bench/ocaml/wide/main.ml": WIDE + shared,
        "bench/mine/broken/main.c": "int main(void) { return 3; }",
    }
    done = cli("run", cwd=write(folder, files | several_functions.files("c", 1000)))
    assert done.returncode == 1, done.stderr
    return folder


@pytest.fixture
def visit(project, tab):
    def go(folder):
        tab.goto((project / "results/report" / folder / "index.html").as_uri())

    return go


def panel(tab, name):
    return tab.locator(f"[data-name={name}]")


def column(table, number):
    return table.locator(f"tbody tr:visible td:nth-child({number})").all_inner_texts()


def saved(tab, within, name):
    with tab.expect_download() as download:
        within.get_by_role("link", name=name).click()
    return download.value.suggested_filename, download.value.path().read_text("utf-8-sig")


def test_downloads_hold_what_is_shown_under_the_experiments_name(tab, visit):
    visit("experiments/two")
    table = panel(tab, "effects-wall_s")
    table.get_by_role("searchbox").fill("lists")
    for _ in range(2):
        table.get_by_role("button", name="Variant").click()
    name, text = saved(tab, table, "CSV")
    rows = [
        row["Variant"]
        for row in csv.DictReader(io.StringIO(text))
        if row["Program"] != "geometric mean"
    ]
    assert (name, rows, len(rows)) == ("two-effects-wall_s.csv", column(table, 2), 3)
    assert rows == sorted(rows, reverse=True)
    text = saved(tab, table, "LaTeX")[1]
    assert "lists" in text
    assert "wide" not in text
    name, text = saved(tab, panel(tab, "ratios-wall_s"), "SVG")
    assert (name, "<svg" in text) == ("two-ratios-wall_s.svg", True)
    visit(".")
    assert '"format": 1' in saved(tab, tab, "manifest.json")[1]


def overflows(folder, tables):
    """What pdflatex says of tables that leave an article's page."""
    pages = "\\par\\clearpage\n".join(tables)
    start = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
    (folder / "all.tex").write_text(f"{start}\n{pages}\\end{{document}}")
    argv = ["pdflatex", "-draftmode", "-interaction=nonstopmode", "all.tex"]
    done = subprocess.run(argv, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    return set(re.findall(r"Overfull \\(.)box", done.stdout))


def test_every_latex_table_fits_a_page(project, tmp_path, tool):
    tool("pdflatex")
    tables = [file.read_text() for file in (project / "results/report").rglob("*.tex")]
    assert any(table.count(r"\begin{") > 1 for table in tables)
    assert not overflows(tmp_path, tables)
    longest = max(tables, key=len).replace("longtable", "tabular").replace(r"\endhead", "")
    assert overflows(tmp_path, [longest.replace(" & ", r" & \hspace{400pt} ")]) == {"h", "v"}


def test_a_column_without_changes_sorts_by_its_values(tab, visit):
    visit("experiments/two")
    table = panel(tab, "functions")
    place = table.locator("th").all_inner_texts().index("Root stores") + 1
    table.get_by_role("button", name="Root stores").click()
    stores = [int(text) for text in column(table, place)]
    assert stores == sorted(stores) != stores[::-1]


def test_a_filter_takes_numbers_as_typed_and_holds_after_back(tab, visit, follow):
    visit("experiments/two")
    tab.get_by_label("Metric").first.select_option("Code size")
    table = panel(tab, "effects-text_bytes")
    fall = next(text.split()[0] for text in column(table, 3) if text.startswith("−"))
    size = column(table, 5)[0].split()[0]
    assert "," in size
    for shown, typed, place in (
        (size, size.replace(",", ""), 5),
        (fall, fall.replace("−", "-"), 3),
    ):
        table.get_by_role("searchbox").fill(typed)
        assert any(text.startswith(shown) for text in column(table, place))
    before = column(table, 3)
    assert len(before) < 6
    with tab.expect_navigation():
        table.locator("tbody tr:visible a").first.click()
    tab.go_back()
    table.get_by_text(f"{len(before)} of 6 rows").wait_for()
    assert column(table, 3) == before


def test_symbols_can_be_filtered_to_one_policys_fate(tab, visit, follow):
    visit("experiments/symbols/programs/lists")
    if panel(tab, "symbols").locator(".onward").count():
        follow("Open its", panel(tab, "symbols"))
    table = panel(tab, "symbols")
    table.get_by_label("one value of internalize=main-only").select_option("kept")
    assert "main" in column(table, 1)
    assert set(column(table, 2)) == {"kept"}


def test_the_figures_of_a_row_agree(tab, visit):
    visit("experiments/two")
    cells = (
        panel(tab, "effects-wall_s")
        .locator("tbody tr")
        .evaluate_all(
            "rows => rows.map(row => [2, 3, 4].map(n => parseFloat(row.cells[n].dataset.value)))"
        )
    )
    assert len(cells) == 6
    assert all(after == pytest.approx(before * ratio) for ratio, before, after in cells)


def test_the_control_says_whether_it_passed_and_where_not(project, tmp_path, tab):
    results = shutil.copytree(
        project / "results", tmp_path / "r", ignore=shutil.ignore_patterns("work", "report")
    )
    effects = passlab.load(results).effects
    is_control = effects["variant"] == "control"
    effects.loc[is_control, "verdict"] = "unsure"
    effects.loc[is_control & (effects["program"] == "wide"), "verdict"] = "worse"
    effects[effects["experiment"] != "levels"].to_csv(results / "tables/effects.csv", index=False)
    tab.goto(report.render(results).as_uri())
    two, symbols, _ = tab.locator("section.card").all_inner_texts()
    assert "The control failed: at 95% confidence the baseline differs from itself in wide" in two
    assert "The control passed: at 95% confidence" in symbols
    assert "Smallest change" not in two + symbols


def test_a_shared_function_names_all_its_programs(tab, visit):
    visit("experiments/two")
    assert "2 programs lists, wide" in column(panel(tab, "functions"), 2)


def test_frames_can_be_ranked_by_time(tab, visit):
    visit("experiments/two/programs/lists")
    tab.get_by_label("Rank by").select_option(index=1)
    times = panel(tab, "functions-by-time").locator("tbody tr:visible td:last-child")
    seconds = [float(cell.get_attribute("data-value")) for cell in times.all()]
    assert seconds == sorted(seconds, reverse=True)
    assert seconds[-1] > 0


def test_plots_tell_variants_apart_and_lead_to_programs(tab, visit):
    visit("experiments/levels")
    labels = panel(tab, "compile-time").locator("svg text")
    assert {"O0", "O3"} <= set(re.findall(r"O\d", " ".join(labels.all_text_contents())))
    visit("experiments/two")
    assert (
        len({t for t in panel(tab, "pauses").locator("svg text").all_text_contents() if "o" in t})
        >= 4
    )
    point = panel(tab, "slots-against-time").locator("svg a").first
    name = point.locator("title").text_content()
    with tab.expect_navigation():
        point.dispatch_event("click")
    assert tab.locator("h1").inner_text() == name


def test_a_wide_picture_keeps_its_labels(tab, visit, follow):
    visit("experiments/two/programs/wide")
    follow("Main.wide", panel(tab, "functions"))
    picture = tab.locator(".paired").last
    picture.evaluate("element => { element.scrollLeft = 300; }")
    assert picture.evaluate("element => element.scrollLeft") == 300
    label = picture.locator("tbody th").first.bounding_box()
    assert label["x"] == pytest.approx(picture.bounding_box()["x"], abs=3)
    names = picture.locator(".held span:visible").all_text_contents()
    assert len(set(names) - {""}) >= 30


def test_failures_axes_history_passes_and_remarks_have_their_pages(tab, visit, follow):
    visit(".")
    assert "exited with status 3" in tab.locator(".failure").first.inner_text()
    follow("History")
    assert len(column(panel(tab, "commits"), 1)) == 4
    visit("experiments/two")
    assert any("×" in term for term in column(panel(tab, "axes"), 1))
    assert "InstCombinePass" in column(panel(tab, "passes"), 1)
    visit("experiments/levels/programs/c")
    follow("main", panel(tab, "code"))
    assert any("'walk' inlined into 'main'" in text for text in column(panel(tab, "remarks"), 1))


@pytest.mark.parametrize("page", ["two/programs/wide", "levels/programs/c"])
def test_a_printed_build_command_gives_the_measured_digest(project, tab, visit, cli, page):
    visit(f"experiments/{page}")
    listing = tab.locator("section", has_text="Build and run it again").locator("details").last
    first, *words = listing.locator("pre").text_content().splitlines()[0].split()
    assert (first, cli(*words, cwd=project).returncode) == ("passlab", 0)
    builds = passlab.load(project / "results").builds
    build = builds[(builds["program"] == page.rpartition("/")[2])].iloc[-1]
    assert (build["variant"], build["digest"]) == (
        listing.locator("summary").inner_text(),
        cache.file_digest(project / "program"),
    )


def test_long_names_stay_distinct():
    names = [LONG.format(n) for n in ("O1", "O3")] + ["x" * 30 + c + "x" * 30 for c in "ab"]
    shown = wording.distinct([*names, "short", names[0]], 20)
    assert (len(set(shown)), shown[-2:]) == (5, ["short", shown[0]])
    assert max(map(len, shown)) <= 20


def test_only_a_close_name_is_suggested():
    assert suggest("nursery", ["pointers", "heap"]) == "valid: pointers, heap"
    assert suggest("Pionters", ["pointers", "heap"]).startswith("did you mean 'pointers'?")

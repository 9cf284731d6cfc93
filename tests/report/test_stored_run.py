"""The report of a real run, kept in stored/ in results format 1, driven in a browser.

stored/results must never be made again: it shows that today's passlab reads what an older one
wrote. To keep it small, the details and the largest IR of its internalize experiment were deleted.
The same holds for stored/comparison, which `compare --report` wrote from two pyperf files.
"""

import csv
import re
import shlex
import shutil
from pathlib import Path

import pytest

import passlab
from passlab import report
from passlab.report import details, redraw
from passlab.report.study import studies

HERE = Path(__file__).parent
STORED = HERE / "stored/results"
FUNCTION_PAGE = "experiments/coloring/programs/branches/functions/camlbranches-mirror.*/index.html"


def stored(name, **wanted):
    """Rows of a stored table, read without passlab."""
    with (STORED / f"tables/{name}.csv").open(newline="") as file:
        return [row for row in csv.DictReader(file) if wanted.items() <= row.items()]


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    """Drawn from a copy, then moved away from it, as a CI artifact is."""
    folder = tmp_path_factory.mktemp("a run")
    shutil.copytree(STORED, folder / "results")
    report.render(folder / "results").parent.rename(folder / "artifact")
    shutil.rmtree(folder / "results")
    return folder / "artifact"


def column(panel, index):
    return panel.locator(f"tbody tr:visible td:nth-child({index})").all_inner_texts()


def test_overview_leads_with_failures_then_the_tables_figures(drawn, tab):
    tab.goto((drawn / "index.html").as_uri())
    first = tab.locator("section").first.inner_text()
    assert "wrong-output" in first
    assert "<b>forty-two</b>" in first
    assert "virtual machine" in tab.locator(".notice").inner_text()

    mean = {"experiment": "coloring", "program": "(geomean)", "variant": "coloring=off"}
    (slots,), (time,) = (stored("effects", metric=m, **mean) for m in ("root_slots", "wall_s"))
    ratio, low, high = (100 * float(time[end]) - 100 for end in ("ratio", "low", "high"))
    interval = f"{ratio:+.1f}% [{low:.1f}, {high:.1f}]".replace("-", "−")
    card = tab.locator(".card").first
    sentence = card.locator(".headline").inner_text()
    assert f"{float(slots['ratio']):.2f}× the root slots" in sentence
    assert f"run time {time['verdict']} at {interval}" in sentence
    assert sentence in (drawn / "headlines.txt").read_text()
    assert interval in card.locator("svg text").all_text_contents()
    assert "would be found four times in five" in card.inner_text()


def test_every_effect_on_the_page_equals_the_table(drawn, tab):
    tab.goto((drawn / "experiments/coloring/index.html").as_uri())
    rows = stored("effects", experiment="coloring", variant="coloring=off")
    cells = """rows => rows.map(row => [
        row.closest('.table').dataset.name, row.cells[0].textContent,
        ...[2, 3, 4].map(i => row.cells[i].dataset.value.split(' ')[0]),
        row.querySelector('.verdict').textContent])"""
    shown = tab.locator("[data-name^=effects-] tbody tr").evaluate_all(cells)
    fields = ("ratio", "baseline_value", "value", "verdict")
    for row in (row for row in rows if row["exact"] == "false" and row["baseline_value"]):
        if (base := float(row["baseline_value"])) > 0:
            row["value"] = repr(base * float(row["ratio"]))
    expected = [
        [f"effects-{row['metric']}", row["program"], *(row[field] for field in fields)]
        for row in rows
        if row["program"] != "(geomean)"
    ]
    assert len(expected) > 30
    assert sorted(shown) == sorted(expected)


def test_sort_filter_and_choose_by_keyboard(drawn, tab):
    tab.goto((drawn / "experiments/coloring/index.html").as_uri())
    tab.get_by_label("Metric").first.select_option("Words allocated")
    assert not tab.locator("[data-name=effects-wall_s]").is_visible()
    panel = tab.locator("[data-name=effects-allocated_words]")
    panel.get_by_role("button", name="Value").press("Enter")
    rising = [int(text.replace(",", "")) for text in column(panel, 5)]
    tab.keyboard.press("Enter")
    assert rising[0] < rising[1]
    assert [int(text.replace(",", "")) for text in column(panel, 5)] == rising[::-1]

    panel.get_by_role("searchbox").fill("SIEVE same")
    assert column(panel, 1) == ["sieve"]
    assert panel.get_by_role("status").inner_text() == "1 of 2 rows"

    # As text, "+10.0%" would come before "+9.0%", and "0%" after both.
    panel = tab.locator("[data-name=summary-exact]")
    panel.get_by_role("button", name="coloring=off").click()
    keys = panel.locator("td.effect").evaluate_all(
        "cells => cells.map(c => parseFloat(c.dataset.value))"
    )
    assert keys == sorted(keys)
    assert keys[0] < keys[-1]


def test_three_clicks_reach_a_functions_slots(drawn, tab, follow):
    tab.goto((drawn / "index.html").as_uri())
    follow("Every metric and program")
    follow("branches")
    assert "--set coloring=off" in tab.locator("details").last.inner_text()
    assert (
        "branches.ml:5" in tab.locator("[data-name=functions] tr", has_text="mirror").inner_text()
    )
    follow("Branches.mirror")
    rows = stored("functions", experiment="coloring", source_name="Branches.mirror")
    for picture, row in zip(tab.locator("table.slots").all(), rows, strict=True):
        assert picture.locator("th.slot").count() == int(row["root_slots"])
        assert picture.locator("tbody tr").count() == int(row["safepoints"])
        assert picture.locator("td.held").count() >= int(row["root_slots"])
    assert (
        f"new_gc_frame(i32 {rows[1]['root_slots']})"
        in tab.locator(".diff .added").first.inner_text()
    )


def test_symbols_by_policy(drawn, tab):
    tab.goto((drawn / "experiments/internalize/programs/branches/index.html").as_uri())
    kept = [
        stored("symbols", variant=f"internalize={p}", fate="kept") for p in ("none", "main-only")
    ]
    assert column(tab.locator("[data-name=symbol-counts]"), 2) == [
        f"{len(rows):,}" for rows in kept
    ]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_pages_fit_a_phone_and_figures_follow_the_theme(drawn, tab, scheme):
    tab.set_viewport_size({"width": 360, "height": 700})
    tab.emulate_media(color_scheme=scheme)
    for glob in (
        FUNCTION_PAGE,
        "experiments/*/programs/branches/index.html",
        "experiments/*/index.html",
        "index.html",
    ):
        for page in drawn.glob(glob):
            tab.goto(page.as_uri())
            assert tab.evaluate("document.documentElement.scrollWidth") == 360, page
    ink = tab.locator("svg text", has_text="branches").first.evaluate(
        "e => getComputedStyle(e).fill"
    )
    assert ink == tab.evaluate("getComputedStyle(document.body).color")
    assert (int(re.findall(r"\d+", ink)[0]) > 128) == (scheme == "dark")


def test_experiment_has_each_plot_as_svg_and_pdf(drawn):
    plots = [
        "ratios-wall_s",
        "ratios-root_slots",
        "distribution-root_slots",
        "distribution-stack_bytes",
    ]
    plots += ["slots-against-time", "mutator-and-gc", "pauses", "compile-time"]
    for plot in plots:
        path = drawn / f"experiments/coloring/figures/{plot}.pdf"
        assert path.read_bytes().startswith(b"%PDF")
        assert "var(--" not in path.with_suffix(".svg").read_text()
    assert (drawn / "figures/internalize.svg").exists()


def test_another_baseline_inverts_ratios_and_keeps_the_noise_floor():
    results = passlab.load(STORED)
    before = studies(results)[0]
    after, *others = studies(redraw.narrowed(results, ["coloring=off"], ["si*"]))
    assert (after.baseline, after.programs, others) == ("coloring=off", ["sieve"], [])
    for metric in ("wall_s", "root_slots"):
        old = before.effects[metric, "coloring=off", "sieve"]
        assert after.overall(metric, "coloring=on").ratio == pytest.approx(1 / old.ratio)
    control = "wall_s", "control", "sieve"
    assert after.effects[control].ratio == pytest.approx(before.effects[control].ratio)


@pytest.mark.parametrize("programs", [[], ["slower"]])
def test_a_comparison_that_the_first_release_stored_is_drawn_whole(tmp_path, programs):
    old = HERE / "stored/comparison"
    page = report.render(old, output=tmp_path / "out", programs=programs).read_text()
    assert page.count("base is before.json; head is after.json.") == 1
    assert page.count("gone in pyperf: only in BASE") == 1
    effects = redraw.narrowed(passlab.load(old), [], programs).effects
    assert effects.set_index("program").verdict["slower"] == "worse"


def test_redrawing_keeps_the_pictures_that_were_stored(tmp_path, cli):
    folder = shutil.copytree(STORED, tmp_path / "results")
    assert cli("report", folder, "--programs", "branches").returncode == 0
    pictures = details.read(folder, studies(passlab.load(folder))[0])
    shared, separate = pictures["branches", "camlBranches.phases"]
    assert (shared.variant, separate.variant) == ("coloring=on", "coloring=off")
    assert shared.slots < separate.slots
    assert 'class="held' in next((folder / "report").glob(FUNCTION_PAGE)).read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"baselines": ["coloring=of"]}, "did you mean 'coloring=off'"),
        ({"baselines": ["coloring=on", "coloring=off"]}, "one baseline"),
        ({"programs": ["seive"]}, "did you mean 'sieve'"),
        ({"labels": ["seive=Primes"]}, "did you mean 'sieve'"),
        ({"labels": ["coloring=off"]}, "NAME=TEXT"),
    ],
)
def test_mistyped_option_is_named_before_anything_is_drawn(tmp_path, options, message):
    with pytest.raises(passlab.PasslabError, match=message):
        report.render(STORED, output=tmp_path / "out", **options)
    assert list(tmp_path.iterdir()) == []


def test_the_manuals_commands_work(tmp_path, cli, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(STORED, "results")
    shutil.copy(HERE / "two_lifetimes.ll", "module.ll")
    docs = HERE.parents[1] / "docs"
    commands = re.findall(r"^passlab (.*)", (docs / "report.md").read_text(), re.MULTILINE)
    assert len(commands) == 5
    for command in commands:
        done = cli(*shlex.split(command.replace("Binary_trees.", "Branches.")))
        assert done.returncode == 0, done.stderr
    assert "Shared slots: " in Path("paper/headlines.txt").read_text()
    assert not Path("paper/experiments/coloring/programs/sieve").exists()
    assert b"/Type3" not in next(Path("paper").glob("**/functions/*/figures/*.pdf")).read_bytes()
    assert Path("explained/figures/slots-2.svg").exists()
    assert Path("results/report/experiments/coloring/history/index.html").exists()

    exec(re.search(r"```python\n(.*?)```", (docs / "tables.md").read_text(), re.DOTALL)[1])
    assert "sieve" in capsys.readouterr().out

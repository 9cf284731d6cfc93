"""Harvesting Julia's methods, and the tables made from them."""

import re
from dataclasses import asdict

import pytest

from passlab.compiler.gc.checker import check
from passlab.compiler.gc.placement.module import place
from passlab.experiment.peers.julia import harvest, host, tabulate
from passlab.experiment.peers.julia.tally import added_by_julia, added_by_us, is_own, marked, tally
from passlab.model import axes
from passlab.support.errors import PasslabError
from tests.experiment.julia.retention import retained

SCRIPT = """
@noinline fresh() = Ref{Any}(1)
function keeps_two()
    a, b = fresh(), fresh()
    return (a, b, fresh())
end
@noinline frameless(n) = n + 1
keeps_two(), frameless(1)
"""
NOVELTY = """
const NOVEL = (\"\"\"
    declare void @julia.novelty()
    define void @entry() alwaysinline {
        call void @julia.novelty()
        ret void
    }\"\"\", "entry")
@noinline fresh() = Ref{Any}(1)
novel() = (a = fresh(); Base.llvmcall(NOVEL, Cvoid, Tuple{}); (a, fresh()))
code_typed(novel, ())
"""


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    """Forty methods, in two batches."""
    folder = tmp_path_factory.mktemp("harvest")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(harvest, "BATCH", 20)
        methods = harvest.harvest(host.find(), folder, 40, seed=1)
    assert harvest.harvested(folder) == methods
    return [(m, m.before(folder).read_text(), m.after(folder).read_text()) for m in methods]


def test_batches_join_up_without_repeats(sample):
    # Default arguments make several methods on one line; their parameters differ.
    parameters = [re.search(r"^define .*?_\d+\"?\((.*)", text, re.M)[1] for _, text, _ in sample]
    places = [(method.name, method.file, method.line) for method, _, _ in sample]
    assert len(set(zip(places, parameters, strict=True))) == 40
    assert all(method.pass_s > 0 for method, _, _ in sample)


def test_julias_output_is_sound_until_its_root_stores_go(sample):
    caught = 0
    for method, _, after in sample:
        assert check(after, method.name) == []
        caught += bool(check(re.sub(r"  store .*, ptr %gc_slot_addr.*\n", "", after)))
    assert caught >= 20


def test_our_output_is_sound_and_its_frames_are_as_reported(sample):
    for method, before, _ in sample:
        placement = place(marked(before), axes.resolve(), method.name)
        assert check(placement.text, method.name) == []
        counted = asdict(tally(placement.text, method.symbol, added_by_us))
        for name in ("root_slots", "frame_words", "safepoints"):
            assert counted[name] == getattr(placement.functions[0], name)


def test_julias_stores_are_counted(sample):
    for method, _, after in sample:
        nulls = len(re.findall(r"store .* null, ptr %gc_slot_addr", after))
        assert tally(after, method.symbol, added_by_julia).clearing_stores == nulls


def test_dead_objects_stay_in_slots_only_without_slot_reset(sample):
    def stale(given):
        return [
            pair
            for method, before, after in sample
            for pair in retained(
                place(marked(before), axes.resolve(given), method.name).text,
                after,
                method.symbol,
                is_own,
            )
        ]

    assert stale({}) == []
    assert stale({"slot_reset": "off"})


def test_a_script_with_a_build_named_by_path(tmp_path):
    script = tmp_path / "my script.jl"
    script.write_text(SCRIPT, encoding="utf-8-sig", newline="\r\n")
    build = str(host.find().executable)
    rows = tabulate.tabulate(build, 10, 1, script, {"passlab": axes.resolve()})
    assert list(rows) == ["julia", "passlab"]
    for (row,) in rows.values():
        assert (row["source_name"], row["file"], row["line"]) == ("Main.keeps_two", script.name, 3)
        assert row["root_slots"] >= 2
        assert row["stack_bytes"] >= 8 * (row["root_slots"] + 2)
        assert row["pass_s"] > 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('\nerror("no luck")', r"(?s)no luck.*mine.jl:2"),
        (NOVELTY, r"(?s)Julia 1.12.5 .* is refused.*Main.novel.*julia.novelty"),
    ],
    ids=["fails", "unknown intrinsic"],
)
def test_trouble_with_a_script_is_named(tmp_path, text, cause):
    (tmp_path / "mine.jl").write_text(text)
    with pytest.raises(PasslabError, match=cause):
        tabulate.tabulate("1.12.5", 10, 1, tmp_path / "mine.jl", {"passlab": axes.resolve()})


def test_an_older_julia_is_refused_by_name(tmp_path):
    with pytest.raises(PasslabError, match=r"Julia 1\.10\.4 is refused"):
        host.toolchains_needed("1.10.4")
    old = tmp_path / "usr/bin/julia"
    old.parent.mkdir(parents=True)
    old.write_text("#!/bin/sh\necho julia version 1.11.2\n")
    old.chmod(0o755)
    with pytest.raises(PasslabError, match=r"Julia 1\.11\.2 .* is refused"):
        host.find(str(tmp_path))
    with pytest.raises(PasslabError, match="neither a version"):
        host.find(str(tmp_path / "nowhere"))


def test_a_rebuild_changes_a_builds_identity(tmp_path):
    library = tmp_path / "lib/julia/libjulia-codegen.so"
    for file in (tmp_path / "bin/julia", library):
        file.parent.mkdir(parents=True)
        file.write_text("built")
    before = host.describe(str(tmp_path))
    library.write_text("built again")
    assert host.describe(str(tmp_path)) != before

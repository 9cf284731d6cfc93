"""Functions lowered by passlab run inside Julia, under its own collector."""

import sys
from pathlib import Path

import pytest

from passlab.compiler import target
from passlab.compiler.gc.placement.module import place
from passlab.experiment.peers.julia import host
from passlab.model import axes

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("subjects")
    command = [sys.executable, HERE / "lower_subjects.py", folder]
    package = Path(host.__file__).parent
    # Julia can name a processor that is newer than its LLVM.
    options = {"llvm_options": host.DUMPS, "cpu": target.FIXED_CPU}
    host.find().run(HERE / "execute.jl", folder, [package, *command], **options)
    return folder


@pytest.fixture(scope="module")
def results(folder):
    rows = map(str.split, (folder / "results").read_text().splitlines())
    return {name: [int(number) for number in numbers] for name, *numbers in rows}


def test_results_equal_julias_under_forced_collections(results):
    sound = {name: row for name, row in results.items() if "unrooted" not in name}
    assert len(sound) >= 20
    for name, (julias, ours, collections) in sound.items():
        assert ours == julias > 0, name
        assert collections > 0, name


def test_a_function_without_its_root_stores_loses_its_object(results):
    julias, ours, _ = results["across_a_collection.unrooted"]
    assert (julias, ours) == (3, -1)


@pytest.mark.parametrize("unshared", [{"call_frames": "separate"}, {"alloca_slots": "dedicated"}])
def test_several_subjects_owe_a_smaller_frame_to_each_kind_of_sharing(folder, unshared):
    def words(path, given):
        functions = place(path.read_text(), axes.resolve(given), path.name).functions
        return sum(function.frame_words for function in functions)

    assert sum(words(path, {}) < words(path, unshared) for path in folder.glob("*.ll")) >= 3


def test_subjects_use_every_kind_of_lowering(folder):
    final = "".join(path.read_text() for path in (folder / "final").glob("*.ll"))
    for entry in ("small_alloc", "big_alloc", "queue_root"):
        assert (
            f"call {'void' if 'queue' in entry else 'ptr addrspace(10)'} @ijl_gc_{entry}(" in final
        )
    assert "load volatile i64" in final

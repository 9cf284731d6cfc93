"""Generated functions go through the pass under every setting; then faults are planted in them."""

import random
import re

import pytest

from passlab.compiler import ir
from passlab.compiler.gc.checker import check
from passlab.compiler.gc.placement.module import place
from passlab.model import axes
from tests.compiler.gc.checker import generator, native, sweep

SEEDS = range(2 * len(native.EVERY_SETTING))


@pytest.mark.parametrize("optimiser", [None, "default<O2>"])
def test_placement_is_sound_by_proof_and_by_running(tmp_path, optimiser):
    assert sweep.faults(SEEDS, tmp_path, optimiser) == []


def test_the_seeds_cover_every_setting():
    assert all(any(sweep.setting(s) == one for s in SEEDS) for one in native.EVERY_SETTING)


def test_the_optimiser_makes_tables_of_derived_pointers(tmp_path):
    modules = native.modules({s: generator.case(s) for s in range(12)}, tmp_path, "default<O2>")
    assert re.search(r"@switch\.table.* constant \[\d x ptr addrspace\(11\)\]", modules[0])


def test_some_graphs_are_irreducible():
    def is_irreducible(seed):
        module = ir.parse(generator.PRELUDE + generator.case(seed))
        flow = ir.ControlFlow(module.function(f"body.{seed}"))
        edges = [(a, b) for a, targets in enumerate(flow.successors) for b in targets]
        return any(b <= a and not flow.dominates(b, a) for a, b in edges)

    assert sum(map(is_irreducible, SEEDS)) >= 10


def root_stores(text):
    slots = set(re.findall(r"(%\S+) = call ptr @julia.get_gc_frame_slot", text))
    stores = re.finditer(r"^  store ptr addrspace\(10\) (%\S+), ptr (%[^,\s]+).*\n", text, re.M)
    return [store for store in stores if store[2] in slots]


def deleted(text, store):
    return ""


def given_another_value(text, store):
    return f"  store ptr addrspace(10) null, ptr {store[2]}\n"


def sent_to_another_slot(text, store):
    slot = re.search(rf"{re.escape(store[2])} = .*\(ptr (\S+), i32 (\d+)\)", text)
    index = 0 if slot[2] != "0" else 1
    return (
        f"  %astray = call ptr @julia.get_gc_frame_slot(ptr {slot[1]}, i32 {index})\n"
        f"  store ptr addrspace(10) {store[1]}, ptr %astray\n"
    )


@pytest.mark.parametrize("mutate", [deleted, given_another_value, sent_to_another_slot])
def test_every_mutant_that_fails_natively_is_caught(tmp_path, mutate):
    """Argument arrays stay out of the frame here: changing one changes what is computed."""
    settings = axes.resolve({"call_frames": "separate"})
    mutants = {}
    for seed in range(40):
        late = place(generator.PRELUDE + generator.case(seed, generator.VISIBLE), settings, "").text
        stores = root_stores(late)
        for store in random.Random(seed).sample(stores, min(len(stores), 3)):
            text = late[: store.start()] + mutate(late, store) + late[store.end() :]
            number = len(mutants)
            mutants[number] = re.sub(r"@(case|body|sink)\.\d+", rf"@\1.{number}", text)
    failing = [n for n, outcome in native.run(mutants, tmp_path).items() if outcome[:2] != "ok"]
    assert len(failing) >= 25
    assert [number for number in failing if not check(mutants[number])] == []

"""Results folders with made-up numbers and planted effects, for shapes that no quick run has."""

import itertools
import math
import random

from passlab.analysis.effects import conclude
from passlab.model import axes, schema
from passlab.results import writer

# What a setting multiplies run time and root slots by.
PLANTED = {
    ("coloring", "off"): (1.05, 2),
    ("refinement", "off"): (1.10, 3),
    ("heap", "4"): (0.8, 1),
}
BOTH_OFF = 1.2  # run time, beyond the product of the two


def write(
    folder, experiments, programs=("tree", "queens"), *, failed=(), rounds=12, functions=8, **facts
):
    """`experiments` maps a name to its `vary`; `failed` holds (program, variant) pairs."""
    manifest = {
        "format": 1,
        "passlab": "0",
        "created": "2026-01-01T00:00:00+00:00",
        "commit": None,
        "config": {},
        "tools": {},
        "host": {"hostname": "one"},
        "warnings": [],
        "axes": list(axes.AXES),
        "experiments": {name: _experiment(vary, programs) for name, vary in experiments.items()},
    } | facts
    cells = [
        {"experiment": name, "program": program, "variant": variant["name"], **variant["settings"]}
        for name, experiment in manifest["experiments"].items()
        for program in programs
        for variant in experiment["variants"]
    ]
    good = [cell for cell in cells if (cell["program"], cell["variant"]) not in failed]
    (folder / "logs").mkdir(parents=True)
    (folder / "logs/failure.log").write_text("<script>document.title='run'</script> exit 139\n")
    broken = {"status": "crashed", "message": "<b>signal 11</b>", "log": "logs/failure.log"}
    builds = [
        cell | (broken if (cell["program"], cell["variant"]) in failed else _build(cell, functions))
        for cell in cells
    ]
    tables = {
        "builds": builds,
        "samples": _samples(good, rounds, manifest["host"]["hostname"]),
        "functions": (cell | row for cell in good for row in _functions(cell, functions)),
    }
    writer.write(folder, manifest, tables)
    conclude(folder)
    return folder


def _experiment(vary, programs):
    chosen = [dict(zip(vary, values, strict=True)) for values in itertools.product(*vary.values())]
    variants = [
        {
            "name": ",".join(map("=".join, given.items())) or "default",
            "settings": axes.resolve(given),
        }
        for given in chosen
    ]
    return {"programs": list(programs), "variants": variants, "vary": list(vary)}


def _factor(cell, which):
    return math.prod(by[which] for (axis, value), by in PLANTED.items() if cell[axis] == value)


def _functions(cell, count):
    factor = _factor(cell, 1)
    for index in range(count):
        slots = index % 7 * factor
        yield {
            "function": f"caml_f{index}",
            "source_name": f"Main.f{index}",
            "file": "main.ml",
            "line": index + 1,
            **dict.fromkeys(("root_slots", "frame_words", "root_stores"), slots),
            **dict.fromkeys(("clearing_stores", "safepoints", "lower_bound"), index % 7),
            "stack_bytes": 24 + 8 * slots,
        }


def _build(cell, count):
    functions = list(_functions(cell, count))
    row = {c.name: 1000 + len(cell["program"]) for c in schema.TABLES["builds"] if c.type == "int"}
    row |= {name: sum(f[name] for f in functions) for name in row if name in functions[0]}
    row |= {f"{stage}_s": 0.01 * len(stage) for stage in schema.STAGES}
    return row | {
        "status": "ok",
        "build_command": "passlab build main.ml -o a",
        "run_command": "./a",
    }


def _samples(cells, rounds, host):
    rng = random.Random(0)
    for _, group in itertools.groupby(cells, lambda cell: (cell["experiment"], cell["program"])):
        variants = list(group)
        variants.append(variants[0] | {"variant": schema.CONTROL})
        order, usual = itertools.count(), rng.uniform(0.1, 0.5)
        for number in range(rounds):
            for cell in rng.sample(variants, len(variants)):
                both = BOTH_OFF if cell["coloring"] == cell["refinement"] == "off" else 1
                wall = usual * _factor(cell, 0) * both * rng.gauss(1, 0.004)
                yield cell | {
                    "round": number,
                    "order": next(order),
                    "host": host,
                    "wall_s": wall,
                    "cpu_s": wall * 0.99,
                    "gc_s": wall / 5,
                    "max_rss_bytes": 2**25,
                    "collections": 40,
                    "allocated_words": 10**7,
                    "pause_median_s": wall / 900,
                    "pause_p99_s": wall / 80,
                    "pause_max_s": wall / 50,
                }

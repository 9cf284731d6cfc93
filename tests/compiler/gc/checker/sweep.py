"""Generated cases through the pass, the checker and a native run."""

from passlab.compiler.gc.checker import check
from passlab.compiler.gc.placement.module import place
from passlab.model import axes
from passlab.support.errors import PasslabError
from tests.compiler.gc.checker import generator, native


def faults(seeds, folder, optimiser=None, features=generator.FEATURES):
    """A line for each case that goes wrong. Consecutive seeds take every setting in turn."""
    inputs = native.modules({s: generator.case(s, features) for s in seeds}, folder, optimiser)
    late, found = {}, {}
    for seed, text in inputs.items():
        (folder / f"{seed}.ll").write_text(text)
        try:
            late[seed] = place(text, axes.resolve(setting(seed)), f"{seed}.ll").text
            (folder / f"{seed}.late.ll").write_text(late[seed])
            found[seed] = check(late[seed], f"{seed}.late.ll")[:1]
        except PasslabError as error:
            found[seed] = [error]
    late = {seed: text for seed, text in late.items() if not found[seed]}
    expected = native.expected(inputs, folder)
    assert all(outcome.startswith("ok") for outcome in expected.values()), expected
    for seed, outcome in native.run(late, folder).items():
        if outcome != expected[seed]:
            found[seed].append(
                "natively: " + ("another result" if outcome[:2] == "ok" else outcome)
            )
    return [f"{seed} {changed(seed)}: {fault}" for seed in found for fault in found[seed]]


def setting(seed):
    """Half of all cases take the default, which does the most."""
    return native.EVERY_SETTING[seed % 2 * (seed // 2) % len(native.EVERY_SETTING)]


def changed(seed):
    return [f"{k}={v}" for k, v in setting(seed).items() if v != axes.AXES[k].default]

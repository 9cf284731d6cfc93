"""Builds a batch of generated programs with passlab and with ocamlopt, and compares the outputs."""

import os
import re
import subprocess
from pathlib import Path

from passlab.compiler.stages import pipeline
from passlab.experiment.peers.ocamlopt import build_with_ocamlopt
from passlab.model import axes
from tests.compiler.frontends.generated_ocaml.programs import generate

# Each of the two pairs has both values of the first two axes.
VARIANTS = [
    {"lift_constants": lift, "closure_layout": layout, "specialise": specialise}
    for lift, layout, specialise in [
        ("on", "infix", "on"),
        ("off", "separate", "on"),
        ("on", "separate", "on"),
        ("off", "infix", "off"),
    ]
]
GC_OPTIONS = ("", "stress=1", "stress=7")


def keeps_boxes(seed):
    """One such program in a batch keeps all of them from unboxing numbers in calls."""
    return any(re.search("Weak|Ephemeron", text) for text in generate(seed).values())


def write_batch(seeds, folder):
    sources = [Path(__file__).with_name("support.ml")]
    for seed in seeds:
        for name, text in generate(seed).items():
            sources.append(folder / name)
            sources[-1].write_text(text)
    return sources


def outputs(executable, gc_options=""):
    """What each program printed, by seed. A crash is added to the output of its program."""
    environment = os.environ | {"PASSLAB_GC": gc_options}
    done = subprocess.run([executable], capture_output=True, env=environment, timeout=600)
    text = done.stdout + (b"status %d" % done.returncode if done.returncode else b"") + done.stderr
    _, *parts = re.split(rb"\nprogram (\d+)\n", text)
    return {int(seed): output for seed, output in zip(parts[::2], parts[1::2], strict=True)}


def expected_outputs(sources):
    return outputs(build_with_ocamlopt(sources).executable)


def disagreements(sources, variant, expected):
    """The seed and GC options of each run whose output is not the expected one."""
    request = pipeline.BuildRequest(sources=sources, settings=axes.resolve(variant))
    executable = pipeline.build(request).executable
    found = []
    for gc_options in GC_OPTIONS:
        actual = outputs(executable, gc_options)
        found += [(seed, gc_options) for seed in expected if actual.get(seed) != expected[seed]]
    return found

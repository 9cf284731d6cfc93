"""Julia's target for final lowering, held to what the running Julia does."""

import re
import subprocess
from pathlib import Path

import pytest

from passlab.compiler.gc.checker.dialect import rewrites_arguments
from passlab.compiler.gc.lowering.final import lower
from passlab.compiler.gc.lowering.julia import JuliaTarget, pool_for
from passlab.compiler.gc.placement.module import place
from passlab.experiment.peers.julia import host
from passlab.model import axes
from passlab.support import toolchains
from tests.compiler.gc.checker.generator import spelled_out
from tests.compiler.gc.checker.native import llvm

POOLS = """
classify = Libc.Libdl.dlsym(Libc.Libdl.dlopen("libjulia-internal"), :jl_gc_classify_pools)
cell = Ref{Cint}(0)
for size in 0:2100
    println(ccall(classify, Cint, (Csize_t, Ptr{Cint}), size, cell), " ", cell[])
end
"""
EVERY_INTRINSIC = """
declare ptr @julia.get_pgcstack()
declare T @julia.gc_alloc_obj(ptr, i64, T)
declare T @julia.gc_alloc_bytes(ptr, i64, i64)
declare void @julia.write_barrier(T, ...)
declare void @julia.safepoint(ptr)
declare T @julia.typeof(T)

define T @f(T %old, i64 %size) {
  %task = call ptr @julia.get_pgcstack()
  %type = call T @julia.typeof(T %old)
  %small = call T @julia.gc_alloc_obj(ptr %task, i64 8, T %type)
  %plain = call T @julia.gc_alloc_obj(ptr %task, i64 16, T %type)
  %big = call T @julia.gc_alloc_bytes(ptr %task, i64 4000, i64 16)
  %any = call T @julia.gc_alloc_bytes(ptr %task, i64 %size, i64 16)
  call void (T, ...) @julia.write_barrier(T %old, T %small, T null, T %big)
  call void @julia.safepoint(ptr %task)
  ret T %any
}
"""


def julia_prints(*arguments):
    argv = [host.find().executable, "--startup-file=no", *arguments]
    done = subprocess.run(argv, capture_output=True, text=True, check=True, timeout=600)
    return [line.split() for line in done.stdout.splitlines()]


def test_pools_are_julias():
    julias = [(int(offset), int(cell)) for offset, cell in julia_prints("-e", POOLS)]
    assert [pool_for(size) for size in range(2101)] == [p if p[0] >= 0 else None for p in julias]


def test_only_the_callees_that_the_checker_distrusts_write_their_arguments():
    calls = julia_prints("--compile=min", Path(__file__).with_name("argument_writers.jl"))
    assert {name for name, effect in calls if effect == "writes"} == {"apply_type"}
    assert rewrites_arguments("jl_f_apply_type")
    assert not rewrites_arguments("jl_f_tuple")


@pytest.mark.parametrize("typed", [False, True])
def test_every_intrinsic_is_lowered_to_valid_ir(typed):
    text = spelled_out(EVERY_INTRINSIC)
    if typed:
        text = text.replace("ptr addrspace(10)", "{} addrspace(10)*").replace("ptr", "i64*")
    final = lower(text, JuliaTarget())
    opt = toolchains.prefix("llvm15") / "bin/opt" if typed else llvm("opt")
    subprocess.run([opt, "-disable-output"], input=final, text=True, check=True)
    assert "@julia." not in final
    for entry in ("small_alloc", "big_alloc", "alloc_typed", "queue_root"):
        assert f"@ijl_gc_{entry}(" in final
    assert "i64 4008" in final


@pytest.mark.parametrize(
    ("site", "entry"),
    [
        ("%x = call T @julia.gc_alloc_obj(ptr %task, i64 8, T %old)", "small_alloc"),
        ("%x = call T @julia.gc_alloc_bytes(ptr %task, i64 8, i64 16)", "small_alloc"),
        ("%x = call T @julia.gc_alloc_bytes(ptr %task, i64 4000, i64 16)", "big_alloc"),
        ("%x = call T @julia.gc_alloc_bytes(ptr %task, i64 %size, i64 16)", "alloc_typed"),
        ("call void (T, ...) @julia.write_barrier(T %old, T %new)", "queue_root"),
        ("call void @julia.queue_gc_root(T %old)", "queue_root"),
    ],
)
@pytest.mark.parametrize("mark", ["!julia.reset_region !0", "!other !0, !julia.reset_region !{}"])
def test_only_a_marked_site_takes_the_reset_safe_entry_point(site, entry, mark):
    declarations = EVERY_INTRINSIC.partition("define")[0] + "declare void @julia.queue_gc_root(T)"
    text = f"""{declarations}
define void @f(ptr %task, T %old, T %new, i64 %size) {{
  {site}, {mark}
  {site.replace("%x", "%y")}
  ret void
}}
!0 = !{{}}
"""
    final = lower(place(spelled_out(text), axes.resolve()).text, JuliaTarget())
    called = re.findall(r"call .*@ijl_gc_(\w+)", final)
    assert called == [f"{entry}_reset_safe", entry]
    subprocess.run([llvm("opt"), "-disable-output"], input=final, text=True, check=True)

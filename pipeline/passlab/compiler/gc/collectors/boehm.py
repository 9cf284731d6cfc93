"""The Boehm collector: allocation is a call, and there are no barriers."""

from passlab.compiler.gc.collectors.collector import Collector
from passlab.support.toolchains import prefix


class BoehmCollector(Collector):
    sources = ("boehm.c",)
    conservative = True
    toolchains = ("boehm",)

    def compile_flags(self) -> list[str]:
        return [f"-I{prefix('boehm') / 'include'}"]

    def link_flags(self) -> list[str]:
        folder = prefix("boehm") / "lib"
        return [f"-L{folder}", f"-Wl,-rpath,{folder}", "-lgc"]

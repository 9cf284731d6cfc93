"""A C or C++ program as clang builds it: each file alone, and then one link.

None of our passes touches it, so what it prints is what every variant of it should.
"""

from passlab.compiler.cc import flags
from passlab.compiler.frontends import languages
from passlab.compiler.llvm.backend import LEVELS, SIZE_LEVELS, select
from passlab.compiler.llvm.tools import shown
from passlab.compiler.stages import pipeline
from passlab.model import axes
from passlab.model.request import BuildRequest
from passlab.support.errors import PasslabError


def simplified(request: BuildRequest) -> BuildRequest:
    """The request for that build, with all that cannot affect it at its default."""
    given, settings = request.settings, axes.resolve({"lto": axes.NONE})
    backend = select(given)
    if backend.clang() != select(settings).clang():
        settings["llvm"] = given["llvm"] if backend.is_in_clang else str(backend.major)
    own_level = any(flag[0][1:] in SIZE_LEVELS for flag in flags.for_compiling(request))
    settings["opt"] = given["opt"] if given["opt"] in LEVELS and not own_level else "O2"
    settings["flags"] = given["flags"]
    plain = {"policies": {}, "passes": {}, "marked": False, "pass_limits": None}
    return request.model_copy(update={"settings": settings, **plain})


def build(request: BuildRequest) -> pipeline.Build:
    if languages.language_of(request.sources).reference != "ordinary":
        raise PasslabError(f"ordinary: {shown(*request.sources)}: only C and C++ have such a build")
    return pipeline.build(simplified(request))

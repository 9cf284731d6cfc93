"""From OCaml sources to IR modules. The compiler caches each unit by itself."""

from passlab.compiler.stages.compilation import Facts, Job
from passlab.support.cycles import no_cycle_collection


def run(job: Job) -> Facts:
    from passlab.compiler.frontends.ocaml.program import translate

    with no_cycle_collection():
        translation = translate(job.request.sources, job.request.flags, job.settings)
    job.modules = list(translation.modules)
    origins = {
        symbol: (origin.name, str(origin.file), origin.line)
        for symbol, origin in translation.origins.items()
    }
    return {"metrics": dict(translation.metrics), "origins": origins}

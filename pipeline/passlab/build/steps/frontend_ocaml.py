"""From OCaml sources to IR modules. The compiler caches each unit by itself."""

from passlab.build.job import Facts, Job
from passlab.cycles import no_cycle_collection


def run(job: Job) -> Facts:
    from passlab.ocaml.program import translate

    with no_cycle_collection():
        translation = translate(job.request.sources, job.request.flags, job.settings)
    job.modules = list(translation.modules)
    origins = {
        symbol: (origin.name, str(origin.file), origin.line)
        for symbol, origin in translation.origins.items()
    }
    return {"metrics": dict(translation.metrics), "origins": origins}

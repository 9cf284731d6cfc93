# A build job for each executable, timing jobs for each program, then tables and the report.
# Compile time is a job of the rule `measure` too, so that a profile keeps both kinds alone.
#
# A job's folder is named for what it is asked to do, and the plan names only records that are
# absent or current. A job whose program fails still writes a record, and only `check` fails.

from passlab.support.process import TIME_LIMIT_S
from passlab.workflow.session import Session

session = Session.of(workflow)
RESULTS = [session.passed, session.report_record, session.report_page, *session.tables]


localrules:
    check,


wildcard_constraints:
    slot=r"[\w/.-]+",
    digest=r"[0-9a-f]+",
    attempt=r"\d+",


onstart:
    session.start(workflow)


rule build:
    output:
        session.record("build"),
    log:
        session.log("build"),
    conda:
        "compiler.yaml"
    threads: session.build_threads(workflow)
    resources:
        mem_mb=lambda wildcards, threads: 1000 + 1000 * threads,
        # A stage that reaches its limit ends the build, and the others get as long between them.
        runtime=round(2 * TIME_LIMIT_S / 60),
    params:
        job=session.command_of("build"),
        digest="{digest}",
    shell:
        "PASSLAB_JOBS={threads} exec {params.job:q} build {output:q} 2> {log:q}"


rule measure:
    input:
        session.inputs("measure"),
    output:
        session.record("measure"),
    log:
        session.log("measure"),
    conda:
        "compiler.yaml"
    threads: workflow.cores
    resources:
        mem_mb=session.demand("mem_mb"),
        runtime=session.demand("runtime"),
        # Slurm confines a step to the CPUs that it asks for. -1 asks for no number, so the step
        # has all that its job has: under --exclusive, the node.
        cpus_per_task=lambda wildcards, threads: threads if threads > 1 else -1,
    params:
        job=session.command,
        kind=session.kind,
    shell:
        "exec {params.job:q} {params.kind} {output:q} 2> {log:q}"


rule julia:
    output:
        session.record("julia"),
    log:
        session.log("julia"),
    conda:
        "compiler.yaml"
    resources:
        mem_mb=3000,
        runtime=120,
    params:
        job=session.command,
    shell:
        "exec {params.job:q} julia {output:q} 2> {log:q}"


rule tables:
    input:
        session.table_inputs,
    output:
        session.tables,
        record=session.tables_record,
    log:
        session.last_log("tables"),
    conda:
        "compiler.yaml"
    resources:
        mem_mb=3000,
        runtime=30,
    params:
        job=session.command,
    shell:
        "exec {params.job:q} tables {output.record:q} 2> {log:q}"


rule report:
    input:
        session.tables_record,
        session.tables,
    output:
        session.report_page,
        report(
            directory(session.figures),
            patterns=["{name}.svg"],
            category="Experiments",
        ),
        record=session.report_record,
    log:
        session.last_log("report"),
    conda:
        "compiler.yaml"
    resources:
        mem_mb=3000,
        runtime=30,
    params:
        job=session.command,
    shell:
        "exec {params.job:q} report {output.record:q} 2> {log:q}"


rule check:
    input:
        session.report_record,
        tables=session.tables_record,
    output:
        session.passed,
    log:
        session.last_log("check"),
    conda:
        "compiler.yaml"
    params:
        job=session.command,
    shell:
        "exec {params.job:q} check {output:q} 2> {log:q}"

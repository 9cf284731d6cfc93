"""A metric is a row and a line of a stage. Added so to a copy of passlab, it reaches everything."""

import json
import shutil

import passlab
from tests.compiler.stages.support import MAIN, write
from tests.compiler.test_extending import Copy

ROW = '_exact("builds", "sections", "size", "code sections", "of the object", gate="any rise"),'
REPORTED = '    metrics["sections"] = len(sections)\n'
# Volatile, so that the optimiser keeps the function, and with it a section.
ONE_MORE = """
@hook = global ptr null
define void @other() { ret void }
define i32 @main() {
  store volatile ptr @other, ptr @hook
  ret i32 0
}
"""


def test_a_metric_reaches_the_tables_the_gate_and_the_report(tmp_path, cli):
    copy = Copy(tmp_path, cli)
    copy.edit("model/metrics.py", "\n        SIZES,\n", f"\n        SIZES,\n        {ROW}\n")
    copy.edit("compiler/stages/codegen.py", "    return Facts(", f"{REPORTED}    return Facts(")
    counts = []
    for name, source in (("before", MAIN), ("after", ONE_MORE)):
        shutil.rmtree(copy.project / "bench", ignore_errors=True)
        write(copy.project, {"bench/own/p/p.ll": source, "bench/own/p/expected.txt": ""})
        rows, report = copy.results(name, "variants: {only: {}}")
        counts.append(int(rows["p", "only"]["sections"]))
        assert "Code sections" in report
        assert f">{counts[-1]} B<" in report
    assert counts[1] == counts[0] + 1

    others = [f"--threshold={name}=off" for name in ("text_bytes", "data_bytes", "stack_bytes")]
    command = ["compare", "before", "after", "--format=json", "--report=out", *others]
    done = cli(*command, cwd=copy.project, env=copy.env)
    failing = [e["metric"] for e in json.loads(done.stdout)["effects"] if e["gate"] == "fail"]
    assert (done.returncode, failing) == (1, ["sections"])
    effects = passlab.load(copy.project / "out").effects
    assert set(effects[effects.metric == "sections"].verdict) == {"worse"}
    assert "code sections" in (copy.project / "out/report/index.html").read_text()

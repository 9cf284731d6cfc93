"""A user's own pass: it runs where asked, is verified and timed, and reruns when edited."""

import shutil
import subprocess
from pathlib import Path

import pytest
from pydantic import ValidationError

from passlab.compiler.stages import pipeline
from passlab.model.request import UserPass
from passlab.support import toolchains
from passlab.support.errors import PasslabError
from tests.compiler.stages.support import ROOT, build, request, run, write

EXAMPLES = Path(__file__).with_name("examples")
PROGRAM = """define i32 @one() {
  ret i32 1
}
define i32 @main() {
  %a = call i32 @one()
  %b = add i32 %a, %a
  ret i32 %b
}
"""


def with_pass(folder, settings=None, **fields):
    passes = {"mine": UserPass(**fields).anchored(folder)}
    sources = write(folder, {"program.ll": PROGRAM})
    return request(sources, {"pass": "mine", **(settings or {})}, passes=passes)


def status(chosen):
    return run(pipeline.build(chosen).executable).returncode


def test_the_worked_example_in_the_docs(cli, tmp_path):
    page = (ROOT / "docs" / "passes.md").read_text()
    assert (EXAMPLES / "count_calls.py").read_text() in page
    shutil.copy(EXAMPLES / "count_calls.py", tmp_path)
    config = page.split("```yaml\n")[1].split("```")[0]
    write(tmp_path, {"config.yaml": config, "program.ll": PROGRAM})
    for name, report in {"count-before": "2 calls\n", "count-after": "1 calls\n"}.items():
        done = cli("build", "program.ll", "-o", "program", "--set", f"pass={name}", cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        assert run(tmp_path / "program").stderr == report


@pytest.mark.parametrize(
    "command",
    [
        "sed 's/ret i32 1/ret i32 5/'",
        "sed 's/ret i32 1/ret i32 5/' {input}",
        ["sh", "edit it.sh", "{input}", "{output}"],
    ],
    ids=["streams", "input file", "both files"],
)
def test_a_command(tmp_path, command):
    write(tmp_path, {"edit it.sh": 'sed "s/ret i32 1/ret i32 5/" "$1" >"$2"\n'})
    assert status(with_pass(tmp_path, command=command)) == 10


def test_a_command_may_print_bitcode(tmp_path):
    command = [str(toolchains.prefix("llvm22") / "bin" / "opt"), "-passes=inline"]
    result = pipeline.build(with_pass(tmp_path, command=command))
    assert "call" not in result.ir["pass"].read_text()


def test_a_plugin(tmp_path, tool):
    compiler = tool("c++")
    headers = toolchains.prefix("llvmdev15") / "include"
    flags = ["-std=c++17", "-fno-rtti", "-shared", "-fpic", "-w", f"-I{headers}"]
    subprocess.run([compiler, *flags, EXAMPLES / "plugin.cpp", "-o", tmp_path / "a.so"], check=True)
    assert status(with_pass(tmp_path, {"llvm": 15}, plugin="a.so", pipeline="answer")) == 84
    apart = request(
        write(tmp_path, {"a.c": "int main(void) { return 1; }"}),
        {"llvm": 15, "lto": "none", "pass": "mine"},
        passes={"mine": UserPass(plugin=tmp_path / "a.so", pipeline="answer", when="after")},
    )
    assert status(apart) == 42
    with pytest.raises(PasslabError, match="llvmlite cannot load a pass plugin"):
        pipeline.check_request(with_pass(tmp_path, plugin="a.so", pipeline="answer"))


def test_editing_a_pass_or_what_it_imports_reruns_only_what_follows(tmp_path):
    script = "import value\ndef go(ir):\n    return ir.replace('ret i32 2', f'ret i32 {value.N}')\n"
    results = []
    for number in (3, 4):
        write(tmp_path, {"mine.py": script, "value.py": f"N = {number}\n"})
        chosen = with_pass(tmp_path, python="mine.py:go", when="after")
        results.append(pipeline.build(chosen))
        assert run(results[-1].executable).returncode == number
    first, second = results
    assert [name for name in first.ir if first.ir[name] != second.ir[name]] == ["pass"]
    assert list(first.ir)[-2:] == ["optimise", "pass"]
    assert first.metrics["pass_s"] > 0
    assert "pass_s" not in build(chosen.sources).metrics


def test_editing_a_commands_script_reruns_it(tmp_path):
    for number in (3, 4):
        write(tmp_path, {"edit.sed": f"s/ret i32 1/ret i32 {number}/\n"})
        assert status(with_pass(tmp_path, command="sed -f edit.sed")) == 2 * number


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return ir.replace('%a, %a', '%b, %b')", "(?s)output of mine.*Only PHI nodes"),
        ("return ir.replace('call i32 @one()', 'call i32 @one(i8 0)')", "not the same type"),
        ("return ''", "output of mine.*empty"),
        ("pass", "returned NoneType"),
        ("raise ValueError('no luck')", "(?s)mine.py:2.*ValueError: no luck"),
        ("return (", "(?s)line 2.*SyntaxError"),
        ("import ctypes; ctypes.string_at(0)", "killed by signal 11"),
        ("raise SystemExit(0)", "without writing its output"),
    ],
)
def test_a_faulty_pass_is_named(tmp_path, body, words):
    write(tmp_path, {"mine.py": f"def go(ir):\n    {body}\n"})
    with pytest.raises(PasslabError, match=words) as caught:
        pipeline.build(with_pass(tmp_path, python="mine.py:go"))
    assert str(caught.value).startswith("pass: ")
    assert "Traceback" not in str(caught.value)


def test_a_pass_that_hangs_is_stopped(tmp_path):
    with pytest.raises(PasslabError, match=r"sleep ran past its limit of 0\.2 s"):
        pipeline.build(with_pass(tmp_path, command="sleep 600", time_limit_s=0.2))


@pytest.mark.parametrize("fields", [{"python": "gone.py:go"}, {"command": "./gone"}])
def test_a_missing_pass_is_refused_before_any_work(tmp_path, fields):
    with pytest.raises(PasslabError, match="gone"):
        pipeline.check_request(with_pass(tmp_path, **fields))


@pytest.mark.parametrize(
    "fields", [{}, {"python": "a.py"}, {"plugin": "a.so"}, {"python": "a.py:f", "command": "cat"}]
)
def test_a_pass_is_of_exactly_one_kind(fields):
    with pytest.raises(ValidationError):
        UserPass(**fields)

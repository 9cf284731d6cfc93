"""`passlab roots`."""

import llvmlite.binding as llvm
import pytest

from tests.compiler.gc.placement.support import CASES, module


@pytest.fixture
def inputs(tmp_path):
    folder = tmp_path / "my inputs"
    folder.mkdir()
    for name in ("disjoint-lives.ll", "argument-array.ll"):
        (folder / name).write_text(module(CASES[0].with_name(name).read_text()))
    return [folder / "disjoint-lives.ll", folder / "argument-array.ll"]


def test_several_inputs_go_to_a_folder_and_pass_the_checker(cli, inputs, tmp_path):
    assert cli("roots", *inputs, "-o", tmp_path / "out", "--stage", "late").returncode == 0
    outputs = [tmp_path / "out" / path.name for path in inputs]
    assert all("call ptr @julia.new_gc_frame" in path.read_text() for path in outputs)
    assert cli("check", *outputs).returncode == 0


def test_a_trailing_slash_asks_for_a_folder(cli, inputs, tmp_path):
    assert cli("roots", inputs[0], "-o", f"{tmp_path}/out/").returncode == 0
    assert (tmp_path / "out" / inputs[0].name).is_file()


@pytest.mark.parametrize(("name", "problem"), [("a.ll", "empty"), ("a.bc", "llvm-dis")])
def test_a_file_without_ir_text_is_not_called_sound(cli, tmp_path, name, problem):
    (tmp_path / name).touch()
    done = cli("check", tmp_path / name)
    assert done.returncode == 2
    assert problem in done.stderr


def test_checking_final_ir_says_which_stage_is_wanted(cli, inputs, tmp_path):
    cli("roots", inputs[0], "-o", tmp_path / "final.ll")
    assert "--stage late" in cli("check", tmp_path / "final.ll").stderr


@pytest.mark.parametrize("target", ["passlab", "julia"])
def test_the_final_stage_has_no_frame_intrinsics(cli, inputs, tmp_path, target):
    out = tmp_path / "final.ll"
    done = cli("roots", inputs[0], "-o", out, "--target", target, "--set", "coloring=Off")
    assert "root slots: 2," in done.stdout
    assert "_gc_frame" not in out.read_text()
    llvm.parse_assembly(out.read_text()).verify()


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"", "empty"),
        (b"BC\xc0\xde", "UTF-8"),
        (b"int main() {}\n", "bad.ll:1:"),
        (b"\ndefine void @f() {\n  ret void\n", "bad.ll:2:"),
    ],
)
def test_bad_input_leaves_the_old_output(cli, tmp_path, content, problem):
    (tmp_path / "bad.ll").write_bytes(content)
    (tmp_path / "out.ll").write_text("old")
    done = cli("roots", tmp_path / "bad.ll", "-o", tmp_path / "out.ll")
    assert (done.returncode, (tmp_path / "out.ll").read_text()) == (2, "old")
    assert problem in done.stderr


def test_no_file_is_overwritten_by_another(cli, inputs, tmp_path):
    twin = tmp_path / inputs[0].name
    twin.write_text("; empty")
    assert "would both be" in cli("roots", inputs[0], twin, "-o", tmp_path / "out").stderr
    assert "would be overwritten" in cli("roots", *inputs, "-o", inputs[0].parent).stderr

"""A predicate belongs to its pass manager and to nothing global."""

import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from passlab import PasslabError, PassManager
from passlab.compiler import ir
from tests.compiler.stages.support import opt, write

MODULE = "".join(f"define i32 @{name}() {{\n  ret i32 0\n}}\n" for name in "abcd")
TYPED = "define i32 @get(i32* %p) {\n  %v = load i32, i32* %p\n  ret i32 %v\n}\n"


def visible(text):
    return "".join(f.name for f in ir.parse(text).definitions if f.linkage == "external")


def keeping(names, **options):
    return PassManager(**options).add_internalize(lambda name: name in names)


def test_managers_interleave_and_run_again():
    first, second = keeping("a"), keeping("bc")
    assert [visible(m.run(MODULE)) for m in (first, second, first)] == ["a", "bc", "a"]


def test_each_predicate_of_one_manager_is_its_own():
    assert visible(keeping("abc").add_internalize(lambda name: name != "b").run(MODULE)) == "ac"


def test_a_predicate_may_run_another_manager_and_its_own():
    inner, depth = keeping("bd"), []

    def preserve(name):
        if name == "a" and not depth:
            depth.append(name)
            assert visible(outer.run("@a = global i8 0")) == ""
        return name in "cd" and name in visible(inner.run(MODULE))

    outer = PassManager().add_internalize(preserve)
    assert visible(outer.run(MODULE)) == "d"


def test_managers_run_in_threads_at_once():
    all_inside = threading.Barrier(3, timeout=60)

    def work(kept):
        def preserve(name):
            all_inside.wait()
            return name == kept

        return visible(PassManager().add_internalize(preserve).run(MODULE))

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(work, "abc")) == list("abc")


def test_a_predicate_lives_exactly_as_long_as_its_manager():
    managers, predicates = [], []
    for kept in "abc":
        predicate = lambda name, kept=kept: name == kept  # noqa: E731
        managers.append(PassManager().add_internalize(predicate))
        predicates.append(weakref.ref(predicate))
    del predicate
    gc.collect()
    assert all(alive() for alive in predicates)
    managers[0].close()
    del managers[2]
    assert [alive() is not None for alive in predicates] == [False, True, False]
    assert visible(managers[1].run(MODULE)) == "b"


def test_a_predicates_exception_reaches_the_caller(tmp_path):
    (file,) = write(tmp_path, {"m.ll": MODULE})
    answers = {"a": False}
    manager = PassManager().add_internalize(answers.__getitem__)
    with pytest.raises(KeyError, match="b"):
        manager.run(file)
    assert file.read_text() == MODULE
    answers.update(b=True, c=False, d=False)
    assert visible(manager.run(file)) == "b"


@pytest.mark.parametrize(
    "use",
    [
        lambda manager: manager.run(MODULE),
        lambda manager: manager.add_internalize(bool),
        PassManager.add_remove_dead,
        PassManager.add_optimise,
        PassManager.__enter__,
    ],
)
def test_use_after_closing_is_an_error(use):
    with PassManager() as manager:
        pass
    manager.close()
    with pytest.raises(PasslabError, match="closed"):
        use(manager)


def test_linking_then_removing_and_optimising_twice():
    caller = "declare i32 @a()\ndefine i32 @main() {\n  %r = call i32 @a()\n  ret i32 %r\n}\n"
    manager = keeping(["main"]).add_remove_dead()
    assert set(ir.parse(manager.run(caller, opt(22, MODULE))).symbols) == {"main", "a"}
    manager.add_optimise("O2")
    assert [set(ir.parse(manager.run(caller, MODULE)).symbols) for _ in "12"] == [{"main"}] * 2


def test_the_pointer_mode_is_fixed_when_the_manager_is_made():
    typed, opaque = PassManager(llvm=15, pointers="typed"), PassManager(llvm=15)
    assert "i32* %p" in typed.run(TYPED)
    upgraded = opaque.run(TYPED)
    assert "ptr %p" in upgraded
    with pytest.raises(AttributeError):
        typed.pointers = "opaque"
    with pytest.raises(PasslabError, match="opaque pointers, which cannot be made typed"):
        typed.run(upgraded)
    with pytest.raises(PasslabError, match="two modes cannot be linked"):
        opaque.run(TYPED, upgraded.replace("@get", "@other"))
    with pytest.raises(PasslabError, match="no typed pointers"):
        PassManager(pointers="typed")


@pytest.mark.parametrize(
    "modules", [[""], ["define i32 @f() {"], [b"BC\xc0\xde\x35"], [MODULE, MODULE], ["\0"]]
)
def test_bad_modules_raise(modules):
    with pytest.raises(PasslabError, match="<module "):
        keeping("a").run(*modules)


def test_the_same_file_twice_is_a_duplicate(tmp_path):
    (file,) = write(tmp_path, {"m.ll": MODULE})
    with pytest.raises(PasslabError, match="multiply defined"):
        PassManager().run(file, file)

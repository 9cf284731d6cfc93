"""C++, alone and beside C, as one module and file by file."""

import pytest

from passlab.compiler.linker.linkable import relink
from passlab.support.errors import PasslabError
from tests.compiler.stages.support import BACKENDS, build, run, write

SHAPES = {
    "shape.h": """#include <string>
        struct Shape { virtual ~Shape() = default; virtual std::string name() const = 0; };
        struct Wrong { int code; };
        inline int &made() { static int count; return count; }
        template <class T> T twice(T value) { ++made(); return value + value; }
        Shape *make(int sides);
        extern "C" int from_c(int (*)(int));""",
    "shapes.cc": """#include <cstdio>
        #include <cstdlib>
        #include <stdexcept>
        #include "shape.h"
        static std::string prefix = (std::puts("first"), twice(std::string("tri")));
        struct Triangle : Shape { std::string name() const override { return prefix; } };
        Shape *make(int sides) {
            if (sides < 0) throw Wrong{sides};
            if (sides != 3) throw std::out_of_range("sides");
            return new Triangle;
        }
        long allocations;
        void *operator new(std::size_t size) { ++allocations; return std::malloc(size); }
        void operator delete(void *block) noexcept { std::free(block); }""",
    "visit.c": """int from_c(int (*each)(int)) {
        int class = _Generic(0, int: 4);
        return each(class);
    }""",
    "main.cpp": """#include <cstdio>
        #include <memory>
        #include <stdexcept>
        #include "shape.h"
        extern long allocations;
        static struct Last { Last() { std::puts("second"); } ~Last() { std::puts("last"); } } last;
        int main(int count, char **) {
            std::unique_ptr<Shape> shape(make(count + 2));
            try { make(-count); } catch (const Wrong &wrong) { std::printf("%d ", wrong.code); }
            long before = allocations;  // the library allocates the message, with our operator
            try { make(9); } catch (const std::exception &e) { std::printf("%s ", e.what()); }
            if (auto same = from_c([](int n) { return twice(n); }); allocations > before)
                std::printf("%s %d %d\\n", shape->name().c_str(), same, made());
        }""",
}
PRINTED = "first\nsecond\n-1 sides tritri 8 2\nlast\n"


@pytest.fixture(scope="module")
def shapes(tmp_path_factory, tool):
    tool("c++")
    return write(tmp_path_factory.mktemp("shapes"), SHAPES)[1:]


@pytest.mark.parametrize(
    "settings",
    [*BACKENDS.values(), {"lto": "none"}, {"lto": "none", **BACKENDS["15-typed"]}],
    ids=str,
)
def test_exceptions_initialisers_and_the_library_work_in_any_layout(shapes, tmp_path, settings):
    result = build(shapes, settings, flags=["-std=c++17", "-std=c11", "-fno-threadsafe-statics"])
    assert run(result.executable).stdout == PRINTED
    for seed in (1, 2):
        relink(result.linkable, seed, tmp_path / "shuffled")
        assert run(tmp_path / "shuffled").stdout == PRINTED
    rows = {row.get("source_name"): row for row in result.functions}
    assert rows["Triangle::~Triangle()"]["code_bytes"] > 0
    assert rows["main"]["file"] == "main.cpp"


@pytest.mark.parametrize("flag", ["-stdlib=libc++", "-std=c11"])
def test_a_flag_that_cannot_hold_for_it_is_refused(tmp_path, tool, flag):
    tool("c++")
    with pytest.raises(PasslabError, match=flag.replace("+", r"\+")):
        build(write(tmp_path, {"a.cc": "int main() {}"}), flags=[flag])

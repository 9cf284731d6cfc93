"""`compile_commands` and `exclude`, with databases that CMake wrote and that were typed."""

import json
import subprocess

import pytest

from passlab.compiler.stages import pipeline
from passlab.experiment.corpus import load_program
from passlab.model import axes
from passlab.support.errors import PasslabError
from tests.compiler.stages.support import run
from tests.workflow.projects import write

PROJECT = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.16)
        project(greet C CXX)
        add_library(words STATIC lib/words.c)
        add_library(words_shared SHARED lib/words.c)
        target_include_directories(words PUBLIC include)
        target_include_directories(words_shared PUBLIC include)
        target_compile_definitions(words PRIVATE "WORD=\\"two words\\"")
        target_compile_definitions(words_shared PRIVATE "WORD=\\"shared\\"")
        target_compile_options(words PRIVATE -Wall -Werror -Wlogical-op)
        add_executable(app app/main.cpp app/own.c)
        set_target_properties(app PROPERTIES CXX_STANDARD 20 INTERPROCEDURAL_OPTIMIZATION ON)
        target_precompile_headers(app PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:<cstdio$<ANGLE-R>>")
        set_source_files_properties(app/own.c PROPERTIES COMPILE_DEFINITIONS OWN=7)
        target_link_libraries(app words)
        add_executable(check tests/check.c tests/own.c)
        target_link_libraries(check words)
        """,
    "include/words.h": "const char *word(void);\nint own(void);\n",
    "lib/words.c": '#include "words.h"\nconst char *word(void) { return WORD; }\n',
    "app/own.c": "int own(void) { return OWN; }\n",
    "app/main.cpp": """
        extern "C" {
        #include "words.h"
        }
        #if defined(OWN) || defined(WORD) || !defined(NDEBUG)
        #error these are the flags of another file
        #endif
        consteval int one() { return 1; }
        int main() { std::printf("%s %d\\n", word(), own() * one()); }
        """,
    "tests/own.c": "int own(void) { return 0; }\n",
    "tests/check.c": '#include "words.h"\nint main(void) { return own() + !word(); }\n',
}


@pytest.fixture(scope="module")
def project(tmp_path_factory, tool):
    folder = write(tmp_path_factory.mktemp("cmake") / "a projét", PROJECT)
    options = ["-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    subprocess.run([tool("cmake"), "-B", "build", *options], cwd=folder, check=True)
    return folder


def built(folder, bench, **settings):
    program = load_program(write(folder, {"bench.yaml": bench}))
    return pipeline.build(program.request(axes.resolve(settings)))


@pytest.mark.parametrize("lto", ["full", "none"])
def test_several_executables_are_told_apart_and_the_advice_works(project, lto):
    folder, bench = project / "bench/app", "compile_commands: ../../build\n"
    with pytest.raises(PasslabError, match="covers 2 executables") as refused:
        built(folder, bench, lto=lto)
    advice = refused.value.cause.partition("For app, write")[2].split("`")[1]
    assert advice == "exclude: [check]"
    assert run(built(folder, bench + advice, lto=lto).executable).stdout == "two words 7\n"


@pytest.mark.parametrize(
    "choice",
    ["exclude: ../../tests", "exclude: '../../**/tests/*.c'", "sources: ../../[al]*/*.c*"],
)
def test_files_can_be_chosen_in_other_ways(project, choice):
    bench = f"compile_commands: ../../build/compile_commands.json\n{choice}"
    program = load_program(write(project / "bench/other", {"bench.yaml": bench}))
    assert sorted(source.name for source in program.sources) == ["main.cpp", "own.c", "words.c"]
    assert program.listed.keys() == set(program.sources)


def database(folder, *entries, bench=""):
    rows = [{"directory": str(folder / "build"), "file": "../a.c", **entry} for entry in entries]
    files = {
        "a.c": "#include <n.h>\nint main(void) { return N; }",
        "include/n.h": "",
        "build/x": "",
    }
    write(folder, files | {"db.json": json.dumps(rows)})
    return load_program(write(folder, {"bench.yaml": f"compile_commands: db.json\n{bench}"}))


def test_paths_start_at_an_entrys_folder_and_only_what_shapes_code_is_kept(tmp_path):
    write(tmp_path, {"build/more.rsp": "-DN=5"})
    line = "ccache gcc -I../include @more.rsp -O3 -MQ a.o -MF a.d -Wall -flto -o a.o -c ../a.c"
    program = database(tmp_path, {"command": line}, {"arguments": line.split()})
    assert program.listed[tmp_path / "a.c"].flags == (f"-I{tmp_path}/include", "-DN=5")
    assert run(pipeline.build(program.request(axes.resolve())).executable).returncode == 5


def test_a_flag_that_allows_what_clang_would_refuse_is_kept(tmp_path):
    line = "cc -I../include -DN=abs(-4) -Werror -Wno-implicit-function-declaration"
    program = database(tmp_path, {"arguments": line.split()})
    assert run(pipeline.build(program.request(axes.resolve())).executable).returncode == 4


@pytest.mark.parametrize(
    ("entries", "bench", "words"),
    [
        ([{"command": "cc -DN=1"}, {"command": "cc -DN=2"}], "", "1: .* 2 sets of flags"),
        ([{"command": "cc", "file": "made.c"}], "", "1: .*made.c, which does not exist"),
        ([{"command": "cc 'a.c"}], "", "1: .*entry 1: command: No closing"),
        ([{"command": "cc"}, {}], "", "1: .*entry 2 has neither"),
        ([{"command": "cc", "file": 3}], "", "1: .*not a compilation database: entry 1: file"),
        ([{"command": "cc -x c++"}], "", "1: .*says another language"),
        ([], "", "1: nothing to build"),
        ([{"command": "cc"}], "exclude: [b.c]", "2: exclude: 'b.c' matches none"),
        ([{"command": "cc"}], "run: ./a", "1: `compile_commands` is for a program that passlab"),
    ],
)
def test_a_fault_names_its_line(tmp_path, entries, bench, words):
    with pytest.raises(PasslabError, match=f"bench.yaml:{words}"):
        database(tmp_path, *entries, bench=bench)


def test_a_file_that_is_absent_or_not_json_is_named(tmp_path):
    write(tmp_path, {"bench.yaml": "compile_commands: ."})
    with pytest.raises(PasslabError, match="CMAKE_EXPORT_COMPILE_COMMANDS"):
        load_program(tmp_path)
    with pytest.raises(PasslabError, match=r"compile_commands.json:2: not JSON"):
        load_program(write(tmp_path, {"compile_commands.json": "[\n{]"}))


@pytest.mark.parametrize(
    ("flag", "words"),
    [("-fsanitize=address", "compile_commands: -fsanitize=address is"), ("-fgcc-only", "CC=clang")],
)
def test_a_flag_that_cannot_be_kept_is_refused(tmp_path, flag, words):
    program = database(tmp_path, {"command": f"cc {flag} -I../include -DN=1"})
    with pytest.raises(PasslabError, match=words):
        pipeline.build(program.request(axes.resolve()))


def test_exclude_needs_no_database(tmp_path):
    files = {"a.c": "", "a_test.c": "", "b.rs": "", "bench.yaml": "exclude: ['*_test.c', b.rs]"}
    assert load_program(write(tmp_path, files)).sources == (tmp_path / "a.c",)

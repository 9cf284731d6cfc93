"""One program in OCaml, C and C++, of six functions that take about equal time in unlike ways.

LLVM inlines the first three. In OCaml the second is inlined earlier, as a closure passed to a fold.
"""

FUNCTIONS = ("mix", "walk", "divide", "scatter", "branch", "build")
INLINED = FUNCTIONS[:3]
_USUAL = {"mix": 1600, "walk": 900, "divide": 500, "scatter": 1500, "branch": 500, "build": 300}

_C = """
#include <stdio.h>
#include <stdlib.h>
static unsigned cells[1 << 14];
static inline unsigned mix(unsigned x) {
    for (int i = 0; i < %(mix)d; i++) x = x * x + i;
    return x;
}
static inline unsigned walk(unsigned x) {
    for (int i = 0; i < %(walk)d; i++) x += cells[x %% (1 << 14)] + i;
    return x;
}
static inline unsigned divide(unsigned x) {
    for (int i = 1; i < %(divide)d; i++) x = (x | 1u << 31) / (i + 2) + x;
    return x;
}
__attribute__((noinline)) static unsigned scatter(unsigned x) {
    for (int i = 0; i < %(scatter)d; i++) cells[(x = x * 1664525 + 1013904223) >> 18] += i;
    return x;
}
__attribute__((noinline)) static unsigned branch(unsigned x) {
    for (int i = 0; i < %(branch)d; i++)
        if ((x = x * 1664525 + 1013904223) >> 31) cells[i %% 64]++;
    return x;
}
__attribute__((noinline)) static unsigned build(unsigned x) {
    unsigned *volatile block = malloc(64);
    for (int i = 0; i < 4 * %(build)d; i++) block[i %% 16] = x = x * 33 + (x >> 3);
    free(block);
    return x;
}
volatile unsigned result;
int main(int count, char **words) {
    unsigned x = 1;
    for (int i = atoi(words[count - 1]); i; i--)
        x = build(branch(scatter(divide(walk(mix(x + i))))));
    result = x;
    puts("done");
}
"""

_CXX = """
#include <cstdio>
#include <cstdlib>
#include <vector>
namespace work {
struct Table {
    std::vector<unsigned> cells = std::vector<unsigned>(1 << 14);
    template <int Steps> unsigned mix(unsigned x) {
        for (int i = 0; i < %(mix)d * Steps; i++) x = x * x + i;
        return x;
    }
    unsigned walk(unsigned x) {
        const unsigned *first = cells.data();
        for (int i = 0; i < %(walk)d; i++) x += first[x %% (1 << 14)] + i;
        return x;
    }
    static unsigned divide(unsigned x) {
        for (int i = 1; i < %(divide)d; i++) x = (x | 1u << 31) / (i + 2) + x;
        return x;
    }
    [[gnu::noinline]] unsigned scatter(unsigned x) {
        for (int i = 0; i < %(scatter)d; i++) cells[(x = x * 1664525 + 1013904223) >> 18] += i;
        return x;
    }
    [[gnu::noinline]] unsigned branch(unsigned x) {
        for (int i = 0; i < %(branch)d; i++)
            if ((x = x * 1664525 + 1013904223) >> 31) cells[i %% 64]++;
        return x;
    }
    [[gnu::noinline]] static unsigned build(unsigned x) {
        std::vector<unsigned> block(16);
        for (int i = 0; i < 4 * %(build)d; i++) block[i %% 16] = x = x * 33 + (x >> 3);
        return x + block[x %% 16];
    }
};
}
volatile unsigned result;
int main(int count, char **words) {
    work::Table t;
    unsigned x = 1;
    for (int i = std::atoi(words[count - 1]); i; i--)
        x = t.build(t.branch(t.scatter(t.divide(t.walk(t.mix<1>(x + i))))));
    result = x;
    std::puts("done");
}
"""

_OCAML = """
let cells = Array.make (1 lsl 14) 0
let mix x =
  let x = ref x in
  for i = 1 to %(mix)d * 2 / 3 do x := (!x * !x) + i done;
  !x
let walk x _ =
  let x = ref x in
  for i = 1 to %(walk)d / 3 do x := !x + cells.(!x land 16383) + i done;
  !x
let divide x =
  let x = ref x in
  for i = 1 to %(divide)d * 2 / 3 do
    x := ((!x lor (1 lsl 40)) land 0xffffffffffff / (i + 2)) + !x
  done;
  !x
let[@inline never] scatter x =
  let x = ref x in
  for i = 1 to %(scatter)d do
    x := (!x * 1664525) + 1013904223;
    cells.((!x lsr 18) land 16383) <- i
  done;
  !x
let[@inline never] branch x =
  let x = ref x in
  for i = 1 to %(branch)d do
    x := (!x * 1664525) + 1013904223;
    if (!x lsr 31) land 1 = 1 then cells.(i land 63) <- i
  done;
  !x
let[@inline never] build x =
  let x = ref x and kept = ref [] in
  for _ = 1 to 3 * %(build)d do
    x := (!x * 33) + (!x lsr 3);
    kept := [ !x ]
  done;
  !x + List.length (Sys.opaque_identity !kept)
let () =
  let x = ref 1 in
  for i = 1 to int_of_string Sys.argv.(1) do
    x := build (branch (scatter (divide (Array.fold_left walk (mix (!x + i)) [| 1; 2 |]))))
  done;
  ignore (Sys.opaque_identity !x);
  print_endline "done"
"""

LANGUAGES = {"ml": _OCAML, "c": _C, "cpp": _CXX}


def source(suffix, **factors):
    """Each function that is named takes so many times its usual steps."""
    return LANGUAGES[suffix] % {name: _USUAL[name] * factors.get(name, 1) for name in FUNCTIONS}


def files(suffix, rounds, **factors):
    return {
        f"bench/mine/{suffix}/work.{suffix}": source(suffix, **factors),
        f"bench/mine/{suffix}/bench.yaml": f"args: {rounds}",
        f"bench/mine/{suffix}/expected.txt": "done\n",
    }


def plain(name):
    """The last part of a function's name in any of the languages."""
    return name.partition("(")[0].partition("<")[0].replace("::", ".").rpartition(".")[2]

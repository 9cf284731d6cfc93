// Solves generated formulas with CaDiCaL. Each answer is known by construction, and each model is
// checked against the clauses. Arguments: SEED ROUNDS SCALE.
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "cadical.hpp"
#include "formulas.hpp"

namespace {

enum Answer { SAT = 10, UNSAT = 20 };

void require(bool holds, const char *what) {
    if (holds) return;
    std::fprintf(stderr, "failed: %s\n", what);
    std::exit(1);
}

// Returns a checksum of the model, or else of the number of clauses learnt and kept.
uint32_t solve(const Formula &formula, Answer expected) {
    CaDiCaL::Solver solver;
    // At the default intervals, formulas this small would be solved before any inprocessing.
    for (const char *interval : {"elimint", "probeint", "subsumeint", "compactint"})
        require(solver.set(interval, 500), interval);
    for (const Literals &clause : formula.clauses) {
        for (int literal : clause) solver.add(literal);
        solver.add(0);
    }
    solver.reserve(formula.variables);
    require(solver.solve() == expected, "the answer");
    uint32_t sum = static_cast<uint32_t>(solver.redundant());
    if (expected == UNSAT) return sum;
    for (const Literals &clause : formula.clauses) {
        bool satisfied = false;
        for (int literal : clause) satisfied |= solver.val(literal) > 0;
        require(satisfied, "the model");
    }
    for (int i = 1; i <= formula.variables; i++) sum = sum * 31 + (solver.val(i) > 0);
    return sum;
}

void run(const char *name, Formula (*generate)(int), int size, int rounds, Answer expected) {
    size_t clauses = 0;
    uint32_t sum = 0;
    for (int round = 0; round < rounds; round++) {
        Formula formula = generate(size);
        clauses += formula.clauses.size();
        sum = sum * 1000003 + solve(formula, expected);
    }
    std::printf("%s: %d %s, %zu clauses, checksum %08x\n", name, rounds,
                expected == SAT ? "satisfiable" : "unsatisfiable", clauses, sum);
}

} // namespace

int main(int argc, char **argv) {
    require(argc == 4, "reading the arguments SEED ROUNDS SCALE");
    random_state = std::atoi(argv[1]);
    int rounds = std::atoi(argv[2]), scale = std::atoi(argv[3]);
    require(scale >= 50 && scale < 480, "finding SCALE between 50 and 479");
    run("planted", planted, scale, rounds, SAT);
    run("factors", factors, scale / 16, rounds, SAT);
    run("timetable", timetable, 4 + scale / 50, rounds, UNSAT);
    run("miter", miter, 2 + scale / 50, rounds, UNSAT);
    return 0;
}

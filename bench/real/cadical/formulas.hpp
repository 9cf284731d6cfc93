// Seeded formulas in conjunctive normal form: two satisfiable families, and two unsatisfiable.
#pragma once
#include <cstddef>
#include <cstdint>
#include <vector>

using Literals = std::vector<int>;

static uint64_t random_state;

static int below(int limit) {
    random_state = random_state * 6364136223846793005u + 1442695040888963407u;
    return static_cast<int>((random_state >> 32) * limit >> 32);
}

struct Formula {
    int variables = 0;
    std::vector<Literals> clauses;

    Literals fresh(int count) {
        Literals literals(count);
        for (int &literal : literals) literal = ++variables;
        return literals;
    }
    void add(const Literals &clause) { clauses.push_back(clause); }
    int both(int a, int b) {
        int out = ++variables;
        clauses.insert(clauses.end(), {{-out, a}, {-out, b}, {out, -a, -b}});
        return out;
    }
    int differ(int a, int b) {
        int out = ++variables;
        clauses.insert(clauses.end(), {{-out, a, b}, {-out, -a, -b}, {out, -a, b}, {out, a, -b}});
        return out;
    }
    // The low half of a product, by shifting and adding.
    Literals multiply(const Literals &a, const Literals &b) {
        int zero = ++variables;
        add({-zero});
        Literals sum(a.size(), zero);
        for (size_t shift = 0; shift < a.size(); shift++) {
            int carry = zero;
            for (size_t i = shift; i < a.size(); i++) {
                int term = both(a[i - shift], b[shift]), half = differ(sum[i], term);
                int generated = both(sum[i], term), passed = both(half, carry);
                sum[i] = differ(half, carry);
                carry = -both(-generated, -passed);
            }
        }
        return sum;
    }
};

// Random 3-SAT, of clauses that a hidden assignment and its opposite both satisfy.
static Formula planted(int variables) {
    Formula formula;
    Literals hidden = formula.fresh(variables);
    for (int &literal : hidden) literal *= below(2) ? 1 : -1;
    for (int left = variables * 9 / 2; left > 0; left--) {
        Literals clause;
        for (int signs = 1 + below(6), i = 0; i < 3; i++)
            clause.push_back(hidden[below(variables)] * (signs >> i & 1 ? 1 : -1));
        formula.add(clause);
    }
    return formula;
}

// A timetable with one meeting more than it has slots. Each meeting rules out a random slot.
static Formula timetable(int slots) {
    Formula formula;
    std::vector<Literals> meetings;
    for (int i = 0; i <= slots; i++) {
        Literals choices = formula.fresh(slots);
        formula.add(choices);
        formula.add({-choices[below(slots)]});
        for (const Literals &other : meetings)
            for (int slot = 0; slot < slots; slot++) formula.add({-choices[slot], -other[slot]});
        meetings.push_back(choices);
    }
    return formula;
}

// Asks for inputs on which circuits for a * b and b * a differ. One random bit of a is set.
static Formula miter(int bits) {
    Formula formula;
    Literals a = formula.fresh(bits), b = formula.fresh(bits), differences;
    Literals left = formula.multiply(a, b), right = formula.multiply(b, a);
    for (int i = 0; i < bits; i++) differences.push_back(formula.differ(left[i], right[i]));
    formula.add(differences);
    formula.add({a[below(bits)]});
    return formula;
}

// Asks for the factors of a product of two random odd numbers of `bits` bits.
static Formula factors(int bits) {
    Formula formula;
    uint64_t target = 1;
    for (int i = 0; i < 2; i++) target *= below(1 << bits) | 1 << (bits - 1) | 1;
    Literals a = formula.fresh(2 * bits), b = formula.fresh(2 * bits);
    for (int i = bits; i < 2 * bits; i++) {
        formula.add({-a[i]});
        formula.add({-b[i]});
    }
    for (int literal : formula.multiply(a, b)) {
        formula.add({target & 1 ? literal : -literal});
        target >>= 1;
    }
    return formula;
}

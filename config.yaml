# An experiment names programs, fixed settings and the axes to vary. Its first variant is the
# baseline. `corpus: ocaml` means the programs in bench/ocaml/, one in each folder.
experiments:
  coloring:
    corpus: ocaml
    tags: default
    vary: {coloring: [on, off]}
  pointers:
    corpus: ocaml
    tags: default
    set: {llvm: 15}
    vary: {pointers: [opaque, typed]}
  internalize:
    corpus: ocaml
    tags: internalize
    vary: {internalize: [none, stdlib-public, main-only]}

policies:
  stdlib-public: {preserve: ["camlStdlib*"]}
  c-accessors: {regex: [".*_(new|free|get|put|push|pop|add|insert|find)"]}

sampling:
  budget_s: 60 # at most, for all variants of a program; one that is decided stops sooner
  min_rounds: 8 # alone: the fewest that can check the turns

# Existing installs to use in place of downloads:
# toolchains: {ocaml: ~/.opam/5.3.0, llvm15: /usr/lib/llvm-15}

presets:
  # snakemake --config preset=full, or passlab run --preset full
  full:
    sampling: {budget_s: 120, min_rounds: 10}
    experiments:
      coloring: {corpus: [ocaml, ir], vary: {coloring: [on, off]}}
      pointers: {corpus: [ocaml, c], set: {llvm: 15}, vary: {pointers: [opaque, typed]}}
      internalize: {corpus: ocaml, vary: {internalize: [none, stdlib-public, main-only]}}
      internalize-c: {corpus: c, vary: {internalize: [none, c-accessors, main-only]}}
      peers: {corpus: [ocaml, effects], peer: ocamlopt}
      rooting: {corpus: [ocaml, effects], vary: {rooting: [late, shadow-stack, statepoint]}}
      collector:
        corpus: ocaml
        variants:
          generational: {collector: generational}
          full: {collector: full}
          boehm: {collector: boehm, rooting: none}
      heap:
        corpus: ocaml
        tags: default
        vary: {collector: [generational, full, boehm], heap: [auto, 1.5, 2, 3, 6]}
      nursery: {corpus: ocaml, tags: default, vary: {nursery: [auto, 256K, 8M]}}
      store_sinking: {corpus: ocaml, tags: default, vary: {store_sinking: [on, off]}}
      refinement: {corpus: ocaml, tags: default, vary: {refinement: [on, off]}}
      slot_reset: {corpus: ocaml, tags: default, vary: {slot_reset: [on, off]}}
      lift_constants: {corpus: ocaml, tags: default, vary: {lift_constants: [on, off]}}
      specialise: {corpus: ocaml, tags: [default, higher-order], vary: {specialise: [on, off]}}
      closure_layout: {corpus: ocaml, tags: default, vary: {closure_layout: [infix, separate]}}
      llvm: {corpus: ocaml, tags: default, vary: {llvm: [15, 22]}}
      opt: {corpus: ocaml, tags: default, vary: {opt: [O2, O1, O3]}}
      lto: {corpus: c, vary: {lto: [none, full]}}
      pgo: {corpus: c, vary: {pgo: [off, on]}}
      without: {corpus: c, vary: {without: [none, gvn, licm]}}
      flags: {corpus: c, vary: {flags: [none, -fstack-protector-all]}}
      env: {corpus: c, vary: {env: [none, MALLOC_TOP_PAD_=67108864]}}
      julia: {peer: julia, harvest: {methods: 200}}
      # Only Julia's code has argument arrays and many buffers of roots.
      call_frames: {peer: julia, harvest: {methods: 100}, vary: {call_frames: [merged, separate]}}
      alloca_slots: {peer: julia, harvest: {methods: 100}, vary: {alloca_slots: [shared, dedicated]}}
  # passlab run --preset real: Lua, QuickJS, zstd, Brotli, cmark, CaDiCaL and the OCaml compiler
  real:
    sampling: {budget_s: 90, min_rounds: 10}
    experiments:
      coloring: null
      pointers: null
      internalize: null
      real-opt: {corpus: real, tags: clang, set: {lto: none}, vary: {opt: [O2, O3]}}
      real-lto: {corpus: real, tags: clang, vary: {lto: [none, full]}}
      real-pgo: {corpus: real, tags: clang, set: {lto: none}, vary: {pgo: [off, on]}}
      real-internalize: {corpus: real, tags: clang, vary: {internalize: [none, main-only]}}
      real-pointers: {corpus: real, tags: clang, set: {llvm: 15}, vary: {pointers: [opaque, typed]}}
      real-ocaml: {corpus: real, programs: ocaml_*, peer: ocamlopt}

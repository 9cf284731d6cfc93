# All that jobs need beyond passlab and its toolchains is a C compiler.
channels:
  - conda-forge
dependencies:
  - c-compiler

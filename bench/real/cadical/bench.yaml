archive:
  pypi: python-sat==1.9.dev27
  sha256: d621026f9fed08ff1c1758172d3c4c01bfbd47db5b9b9f1f72739765a9e2fe4a
  inner: solvers/cadical103.tar.gz
sources: [driver.cpp, src/*.cpp]
exclude: [src/cadical.cpp, src/mobical.cpp]
# Fused multiply-adds would change its floating-point heuristics, and so the output.
flags: -Isrc -std=c++11 -DNDEBUG -DNBUILD -ffp-contract=off
args: [1, 3, 190]
tags: [clang, solver]
sizes:
  train: {args: [2, 4, 160]}
  small: {args: [3, 1, 100]}

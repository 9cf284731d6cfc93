archive:
  pypi: brotli==1.2.1
  sha256: 02b2f7b5a83485efe448a44ddf7983def05c3bb1dcf917d4f7154070260e13de
sources: [driver.c, c/common/*.c, c/dec/*.c, c/enc/*.c]
# Fused multiply-adds would change its floating-point heuristics, and so the output.
flags: -Ic/include -DNDEBUG -ffp-contract=off
args: [1, 480]
tags: [clang, compression]
sizes:
  train: {args: [2, 448]}
  small: {args: [3, 4]}

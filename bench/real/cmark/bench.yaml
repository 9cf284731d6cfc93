archive:
  pypi: cmarkgfm==2025.10.22
  sha256: 5bec61007b65b919488442c838c58a6c8bf4741f5103c593b2ef180d39818eda
sources: [driver.c, third_party/cmark/src/*.c, third_party/cmark/extensions/*.c]
exclude: [third_party/cmark/src/main.c]
flags: -Ithird_party/cmark/src -Ithird_party/cmark/extensions -Igenerated/unix -std=c99 -DNDEBUG
args: [1, 20, 220]
tags: [clang, parser, text]
sizes:
  train: {args: [2, 30, 140]}
  small: {args: [3, 5, 30]}

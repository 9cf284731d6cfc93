archive:
  pypi: zstandard==0.26.0
  sha256: f8512a3ab00919f3a0352a02478b342bf33f6e71909a07e68a30a87b16c96471
sources: [driver.c, zstd/zstd.c]
flags: -Izstd
args: [1, 512]
tags: [clang, compression]
sizes:
  train: {args: [2, 480]}
  small: {args: [3, 16]}

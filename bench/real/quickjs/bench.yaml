archive:
  pypi: quickjs==1.19.4
  sha256: 1205953abc24ff757f4a795304d5d61e4bf1e555c9ef6ec96a132d4b95535484
sources: [driver.c, upstream-quickjs/*.c]
flags: [-Iupstream-quickjs, -D_GNU_SOURCE, -DCONFIG_BIGNUM, '-DCONFIG_VERSION="2021-03-27"']
inputs: [work.js]
args: [work.js, 1, 13, 1000]
tags: [clang, interpreter]
sizes:
  train: {args: [work.js, 2, 18, 700]}
  small: {args: [work.js, 3, 1, 200]}

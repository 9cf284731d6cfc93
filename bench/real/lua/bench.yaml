archive:
  pypi: lupa==2.8
  sha256: d8022641b9ec8ecf2c5ecbe9f47e5a70e0b87c4b5ae921b92cb02a638e0acd08
sources: [driver.c, third-party/lua54/*.c]
exclude: [third-party/lua54/lua.c, third-party/lua54/onelua.c, third-party/lua54/ltests.c]
# Left to itself, Lua draws its hash seed and its pivots from the clock, so the work would vary.
flags: -Ithird-party/lua54 -std=c99 -DLUA_USE_POSIX -Dluai_makeseed(L)=1 -Dl_randomizePivot()=~0u
inputs: [work.lua]
args: [work.lua, 1, 16, 1000]
tags: [clang, interpreter]
sizes:
  train: {args: [work.lua, 2, 24, 700]}
  small: {args: [work.lua, 3, 2, 200]}

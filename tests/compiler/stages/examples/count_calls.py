"""A pass that counts the calls of a program's own functions, and prints the count at exit."""

import re

COUNT = """
  %calls.old = load i64, ptr @calls
  %calls.new = add i64 %calls.old, 1
  store i64 %calls.new, ptr @calls"""

REPORT = r"""
@calls = internal global i64 0
@calls.format = private constant [11 x i8] c"%ld calls\0A\00"
@calls.at_exit = global ptr @calls.report, section ".fini_array"

declare i32 @dprintf(i32, ptr, ...)

define internal void @calls.report() {
  %n = load i64, ptr @calls
  call i32 (i32, ptr, ...) @dprintf(i32 2, ptr @calls.format, i64 %n)
  ret void
}
"""


def instrument(ir: str) -> str:
    # After each function's head, and its entry label if it has one.
    return re.sub(r"(?m)^define .*\{(\n\S+:.*)?", lambda head: head[0] + COUNT, ir) + REPORT

; What the IR programs share: `main`, which hands its one argument to @run, and random numbers.

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"

@size = internal global i64 0
@seed = internal global i64 1

declare void @run(i64)
declare i32 @passlab_run(ptr)
declare i64 @atol(ptr) "gc-leaf-function"

; The top 31 bits of a linear congruential generator.
define i64 @next_random() nounwind "gc-leaf-function" {
  %old = load i64, ptr @seed
  %scaled = mul i64 %old, 6364136223846793005
  %new = add i64 %scaled, 1442695040888963407
  store i64 %new, ptr @seed
  %top = lshr i64 %new, 33
  ret i64 %top
}

define internal i32 @body() nounwind {
  %size = load i64, ptr @size
  call void @run(i64 %size)
  ret i32 0
}

define i32 @main(i32 %argc, ptr %argv) nounwind {
  %given = icmp eq i32 %argc, 2
  br i1 %given, label %start, label %usage

start:
  %second = getelementptr ptr, ptr %argv, i64 1
  %text = load ptr, ptr %second
  %size = call i64 @atol(ptr %text)
  store i64 %size, ptr @size
  %status = call i32 @passlab_run(ptr @body)
  ret i32 %status

usage:
  ret i32 2
}

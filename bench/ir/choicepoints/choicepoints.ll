; All solutions of the n-queens puzzle, found as a logic language would: a choice is a setjmp,
; and failing is a longjmp to the latest one. The alternative that a choice leaves open is a heap
; block that is used only after setjmp returns for the second time.
;
; A board is a list of { column, rest }, latest row first. Columns are immediates; null is empty.

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"

@size = internal global i64 0
@solutions = internal global i64 0
@checksum = internal global i64 0
@format = private constant [13 x i8] c"%ld %ld %ld\0A\00"

declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare ptr @julia.get_pgcstack()
declare i32 @_setjmp(ptr) returns_twice nounwind
declare void @_longjmp(ptr, i32) noreturn nounwind "gc-leaf-function"
declare i32 @printf(ptr, ...) "gc-leaf-function"

define internal ptr addrspace(10) @cons(i64 %column, ptr addrspace(10) %rest) nounwind {
  %doubled = shl i64 %column, 1
  %word = or i64 %doubled, 1
  %immediate = inttoptr i64 %word to ptr addrspace(10)
  %cell = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 16, ptr addrspace(10) inttoptr (i64 2048 to ptr addrspace(10))) "passlab-filled"
  %first = addrspacecast ptr addrspace(10) %cell to ptr addrspace(11)
  store ptr addrspace(10) %immediate, ptr addrspace(11) %first
  %second = getelementptr ptr addrspace(10), ptr addrspace(11) %first, i64 1
  store ptr addrspace(10) %rest, ptr addrspace(11) %second
  ret ptr addrspace(10) %cell
}

define internal i64 @column(ptr addrspace(10) %board) nounwind {
  %first = addrspacecast ptr addrspace(10) %board to ptr addrspace(11)
  %immediate = load ptr addrspace(10), ptr addrspace(11) %first
  %word = ptrtoint ptr addrspace(10) %immediate to i64
  %column = ashr i64 %word, 1
  ret i64 %column
}

define internal ptr addrspace(10) @rest(ptr addrspace(10) %board) nounwind {
  %first = addrspacecast ptr addrspace(10) %board to ptr addrspace(11)
  %second = getelementptr ptr addrspace(10), ptr addrspace(11) %first, i64 1
  %rest = load ptr addrspace(10), ptr addrspace(11) %second
  ret ptr addrspace(10) %rest
}

define internal i1 @is_attacked(ptr addrspace(10) %board, i64 %column) nounwind {
entry:
  br label %next.row

next.row:
  %queens = phi ptr addrspace(10) [ %board, %entry ], [ %rest, %test ]
  %rows = phi i64 [ 1, %entry ], [ %rows.next, %test ]
  %end = icmp eq ptr addrspace(10) %queens, null
  br i1 %end, label %safe, label %test

test:
  %other = call i64 @column(ptr addrspace(10) %queens)
  %rest = call ptr addrspace(10) @rest(ptr addrspace(10) %queens)
  %rows.next = add i64 %rows, 1
  %rightward = sub i64 %other, %column
  %leftward = sub i64 %column, %other
  %straight = icmp eq i64 %rightward, 0
  %right = icmp eq i64 %rightward, %rows
  %left = icmp eq i64 %leftward, %rows
  %diagonal = or i1 %right, %left
  %hit = or i1 %straight, %diagonal
  br i1 %hit, label %attacked, label %next.row

safe:
  ret i1 false

attacked:
  ret i1 true
}

define internal void @record(ptr addrspace(10) %board) nounwind {
entry:
  %before = load i64, ptr @solutions
  %after = add i64 %before, 1
  store i64 %after, ptr @solutions
  br label %next.row

next.row:
  %queens = phi ptr addrspace(10) [ %board, %entry ], [ %rest, %next.row ]
  %column = call i64 @column(ptr addrspace(10) %queens)
  %sum = load i64, ptr @checksum
  %scaled = mul i64 %sum, 31
  %mixed = add i64 %scaled, %column
  %reduced = urem i64 %mixed, 1000000007
  store i64 %reduced, ptr @checksum
  %rest = call ptr addrspace(10) @rest(ptr addrspace(10) %queens)
  %end = icmp eq ptr addrspace(10) %rest, null
  br i1 %end, label %done, label %next.row

done:
  ret void
}

; Tries the columns from %from on in row %row, and in the end fails to the choice %failure.
define internal void @search(ptr %failure, ptr addrspace(10) %board, i64 %row, i64 %from) nounwind {
entry:
  %choice = alloca [32 x i64], align 16
  %size = load i64, ptr @size
  %complete = icmp eq i64 %row, %size
  br i1 %complete, label %solved, label %next.column

solved:
  call void @record(ptr addrspace(10) %board)
  br label %fail

next.column:
  %column = phi i64 [ %from, %entry ], [ %following, %test ]
  %exhausted = icmp eq i64 %column, %size
  br i1 %exhausted, label %fail, label %test

test:
  %following = add i64 %column, 1
  %attacked = call i1 @is_attacked(ptr addrspace(10) %board, i64 %column)
  br i1 %attacked, label %next.column, label %choose

choose:
  %alternative = call ptr addrspace(10) @cons(i64 %following, ptr addrspace(10) %board)
  %chain = call ptr @julia.get_pgcstack()
  %innermost = load volatile ptr, ptr %chain
  %returned = call i32 @_setjmp(ptr %choice) returns_twice
  %failed = icmp ne i32 %returned, 0
  br i1 %failed, label %retry, label %descend

descend:
  %extended = call ptr addrspace(10) @cons(i64 %column, ptr addrspace(10) %board)
  %next.row = add i64 %row, 1
  call void @search(ptr %choice, ptr addrspace(10) %extended, i64 %next.row, i64 0)
  unreachable

retry:
  ; The jump passed over frames that were never popped.
  store volatile ptr %innermost, ptr %chain
  %saved.column = call i64 @column(ptr addrspace(10) %alternative)
  %saved.board = call ptr addrspace(10) @rest(ptr addrspace(10) %alternative)
  call void @search(ptr %failure, ptr addrspace(10) %saved.board, i64 %row, i64 %saved.column)
  unreachable

fail:
  call void @_longjmp(ptr %failure, i32 1)
  unreachable
}

; Prints the board's size, the number of solutions, and a checksum of them in the order found.
define void @run(i64 %size) nounwind {
  %choice = alloca [32 x i64], align 16
  store i64 %size, ptr @size
  %chain = call ptr @julia.get_pgcstack()
  %innermost = load volatile ptr, ptr %chain
  %returned = call i32 @_setjmp(ptr %choice) returns_twice
  %failed = icmp ne i32 %returned, 0
  br i1 %failed, label %report, label %start

start:
  call void @search(ptr %choice, ptr addrspace(10) null, i64 0, i64 0)
  unreachable

report:
  store volatile ptr %innermost, ptr %chain
  %solutions = load i64, ptr @solutions
  %checksum = load i64, ptr @checksum
  %printed = call i32 (ptr, ...) @printf(ptr @format, i64 %size, i64 %solutions, i64 %checksum)
  ret void
}

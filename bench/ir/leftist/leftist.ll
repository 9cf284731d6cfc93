; An event queue as a persistent leftist heap: take the earliest event, schedule a later one.
; Nothing is mutated, so there are no barriers; recursion holds roots across calls.
;
; A node is { rank, time, left, right }. Ranks and times are immediates; null is the empty heap.

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"

@format = private constant [13 x i8] c"%ld %ld %ld\0A\00"

declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare i64 @next_random() "gc-leaf-function"
declare i32 @printf(ptr, ...) "gc-leaf-function"

define internal ptr addrspace(10) @child(ptr addrspace(10) %node, i64 %index) nounwind {
  %fields = addrspacecast ptr addrspace(10) %node to ptr addrspace(11)
  %address = getelementptr ptr addrspace(10), ptr addrspace(11) %fields, i64 %index
  %child = load ptr addrspace(10), ptr addrspace(11) %address
  ret ptr addrspace(10) %child
}

define internal i64 @number(ptr addrspace(10) %node, i64 %index) nounwind {
  %immediate = call ptr addrspace(10) @child(ptr addrspace(10) %node, i64 %index)
  %word = ptrtoint ptr addrspace(10) %immediate to i64
  %number = ashr i64 %word, 1
  ret i64 %number
}

define internal i64 @rank(ptr addrspace(10) %heap) nounwind {
  %empty = icmp eq ptr addrspace(10) %heap, null
  br i1 %empty, label %zero, label %stored

zero:
  ret i64 0

stored:
  %rank = call i64 @number(ptr addrspace(10) %heap, i64 0)
  ret i64 %rank
}

define internal ptr addrspace(10) @immediate(i64 %number) nounwind {
  %doubled = shl i64 %number, 1
  %word = or i64 %doubled, 1
  %immediate = inttoptr i64 %word to ptr addrspace(10)
  ret ptr addrspace(10) %immediate
}

; The child of lower rank goes on the right.
define internal ptr addrspace(10) @node(i64 %time, ptr addrspace(10) %a, ptr addrspace(10) %b) nounwind {
  %a.rank = call i64 @rank(ptr addrspace(10) %a)
  %b.rank = call i64 @rank(ptr addrspace(10) %b)
  %swap = icmp slt i64 %a.rank, %b.rank
  %left = select i1 %swap, ptr addrspace(10) %b, ptr addrspace(10) %a
  %right = select i1 %swap, ptr addrspace(10) %a, ptr addrspace(10) %b
  %lower = select i1 %swap, i64 %a.rank, i64 %b.rank
  %rank = add i64 %lower, 1
  %rank.value = call ptr addrspace(10) @immediate(i64 %rank)
  %time.value = call ptr addrspace(10) @immediate(i64 %time)

  %node = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 32, ptr addrspace(10) inttoptr (i64 4096 to ptr addrspace(10))) "passlab-filled"
  %rank.field = addrspacecast ptr addrspace(10) %node to ptr addrspace(11)
  store ptr addrspace(10) %rank.value, ptr addrspace(11) %rank.field
  %time.field = getelementptr ptr addrspace(10), ptr addrspace(11) %rank.field, i64 1
  store ptr addrspace(10) %time.value, ptr addrspace(11) %time.field
  %left.field = getelementptr ptr addrspace(10), ptr addrspace(11) %rank.field, i64 2
  store ptr addrspace(10) %left, ptr addrspace(11) %left.field
  %right.field = getelementptr ptr addrspace(10), ptr addrspace(11) %rank.field, i64 3
  store ptr addrspace(10) %right, ptr addrspace(11) %right.field
  ret ptr addrspace(10) %node
}

define internal tailcc ptr addrspace(10) @merge(ptr addrspace(10) %a, ptr addrspace(10) %b) nounwind {
  %a.empty = icmp eq ptr addrspace(10) %a, null
  %b.empty = icmp eq ptr addrspace(10) %b, null
  %trivial = or i1 %a.empty, %b.empty
  br i1 %trivial, label %other, label %compare

other:
  %only = select i1 %a.empty, ptr addrspace(10) %b, ptr addrspace(10) %a
  ret ptr addrspace(10) %only

compare:
  %a.time = call i64 @number(ptr addrspace(10) %a, i64 1)
  %b.time = call i64 @number(ptr addrspace(10) %b, i64 1)
  %ordered = icmp sle i64 %a.time, %b.time
  br i1 %ordered, label %descend, label %swap

swap:
  %swapped = musttail call tailcc ptr addrspace(10) @merge(ptr addrspace(10) %b, ptr addrspace(10) %a)
  ret ptr addrspace(10) %swapped

descend:
  %left = call ptr addrspace(10) @child(ptr addrspace(10) %a, i64 2)
  %right = call ptr addrspace(10) @child(ptr addrspace(10) %a, i64 3)
  %merged = call tailcc ptr addrspace(10) @merge(ptr addrspace(10) %right, ptr addrspace(10) %b)
  %result = call ptr addrspace(10) @node(i64 %a.time, ptr addrspace(10) %left, ptr addrspace(10) %merged)
  ret ptr addrspace(10) %result
}

define internal ptr addrspace(10) @schedule(ptr addrspace(10) %queue, i64 %now) nounwind {
  %random = call i64 @next_random()
  %delay = urem i64 %random, 1000000
  %time = add i64 %now, %delay
  %event = call ptr addrspace(10) @node(i64 %time, ptr addrspace(10) null, ptr addrspace(10) null)
  %result = call tailcc ptr addrspace(10) @merge(ptr addrspace(10) %queue, ptr addrspace(10) %event)
  ret ptr addrspace(10) %result
}

; Prints the number of events, the time of the last, and a checksum of all their times.
define void @run(i64 %events) nounwind {
entry:
  %pending = udiv i64 %events, 16
  br label %fill

fill:
  %filled = phi i64 [ 0, %entry ], [ %filled.next, %fill ]
  %partial = phi ptr addrspace(10) [ null, %entry ], [ %first.queue, %fill ]
  %first.queue = call ptr addrspace(10) @schedule(ptr addrspace(10) %partial, i64 0)
  %filled.next = add i64 %filled, 1
  %full = icmp ugt i64 %filled.next, %pending
  br i1 %full, label %step, label %fill

step:
  %done = phi i64 [ 0, %fill ], [ %done.next, %step ]
  %sum = phi i64 [ 0, %fill ], [ %sum.next, %step ]
  %queue = phi ptr addrspace(10) [ %first.queue, %fill ], [ %queue.next, %step ]
  %now = call i64 @number(ptr addrspace(10) %queue, i64 1)
  %left = call ptr addrspace(10) @child(ptr addrspace(10) %queue, i64 2)
  %right = call ptr addrspace(10) @child(ptr addrspace(10) %queue, i64 3)
  %rest = call tailcc ptr addrspace(10) @merge(ptr addrspace(10) %left, ptr addrspace(10) %right)
  %queue.next = call ptr addrspace(10) @schedule(ptr addrspace(10) %rest, i64 %now)
  %scaled = mul i64 %sum, 31
  %mixed = add i64 %scaled, %now
  %sum.next = urem i64 %mixed, 1000000007
  %done.next = add i64 %done, 1
  %finished = icmp uge i64 %done.next, %events
  br i1 %finished, label %report, label %step

report:
  %printed = call i32 (ptr, ...) @printf(ptr @format, i64 %done.next, i64 %now, i64 %sum.next)
  ret void
}

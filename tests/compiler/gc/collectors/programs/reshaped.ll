; Code that LLVM's optimiser gives another shape. Each part prints one number, and has a collection
; in the middle under stress.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"

@format = private constant [5 x i8] c"%ld\0A\00"
; One static block of four raw words. None of them would pass for the header of a static block.
@static = global [5 x i64] [i64 5115, i64 10, i64 20, i64 30, i64 40]
@four = global i64 4
@hundred = global i64 100

declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare i32 @passlab_run(ptr)
declare i32 @printf(ptr, ...) "gc-leaf-function"

define internal ptr addrspace(10) @box(i64 %n) noinline nounwind {
  %box = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr addrspace(10) inttoptr (i64 1275 to ptr addrspace(10)))
  %field = addrspacecast ptr addrspace(10) %box to ptr addrspace(11)
  store i64 %n, ptr addrspace(11) %field
  ret ptr addrspace(10) %box
}

define internal i64 @unbox(ptr addrspace(10) %box) nounwind {
  %field = addrspacecast ptr addrspace(10) %box to ptr addrspace(11)
  %n = load i64, ptr addrspace(11) %field
  ret i64 %n
}

; The switch becomes a table of derived pointers.
define internal i64 @derived_table(i64 %i) noinline nounwind {
entry:
  switch i64 %i, label %join [ i64 0, label %a  i64 1, label %b  i64 2, label %c ]
a:
  br label %join
b:
  br label %join
c:
  br label %join
join:
  %field = phi ptr addrspace(11) [ addrspacecast (ptr getelementptr (i8, ptr @static, i64 24) to ptr addrspace(11)), %a ], [ addrspacecast (ptr getelementptr (i8, ptr @static, i64 8) to ptr addrspace(11)), %b ], [ addrspacecast (ptr getelementptr (i8, ptr @static, i64 32) to ptr addrspace(11)), %c ], [ addrspacecast (ptr getelementptr (i8, ptr @static, i64 16) to ptr addrspace(11)), %entry ]
  call ptr addrspace(10) @box(i64 0)
  %n = load i64, ptr addrspace(11) %field
  ret i64 %n
}

; Addresses inside the static block with the tracked type, as LLVM 15 folds them, meet a block.
define internal i64 @interior_table(i64 %i) noinline nounwind {
entry:
  %box = call ptr addrspace(10) @box(i64 33)
  switch i64 %i, label %join [ i64 0, label %a  i64 1, label %b  i64 2, label %c ]
a:
  br label %join
b:
  br label %join
c:
  br label %join
join:
  %word = phi ptr addrspace(10) [ addrspacecast (ptr getelementptr (i8, ptr @static, i64 24) to ptr addrspace(10)), %a ], [ addrspacecast (ptr getelementptr (i8, ptr @static, i64 16) to ptr addrspace(10)), %b ], [ addrspacecast (ptr getelementptr (i8, ptr @static, i64 32) to ptr addrspace(10)), %c ], [ addrspacecast (ptr getelementptr (i8, ptr @static, i64 8) to ptr addrspace(10)), %entry ]
  %is_last = icmp eq i64 %i, 3
  %either = select i1 %is_last, ptr addrspace(10) %box, ptr addrspace(10) %word
  call ptr addrspace(10) @box(i64 0)
  %n = call i64 @unbox(ptr addrspace(10) %either)
  ret i64 %n
}

; The arms are merged into one allocation, whose size and header are no longer constants.
define internal i64 @merged_allocations(i64 %i) noinline nounwind {
entry:
  %kept = call ptr addrspace(10) @box(i64 45)
  %is_small = icmp ult i64 %i, 2
  br i1 %is_small, label %small, label %large
small:
  %one = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr addrspace(10) inttoptr (i64 1024 to ptr addrspace(10)))
  br label %join
large:
  %three = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 24, ptr addrspace(10) inttoptr (i64 3072 to ptr addrspace(10)))
  br label %join
join:
  %block = phi ptr addrspace(10) [ %one, %small ], [ %three, %large ]
  %field = addrspacecast ptr addrspace(10) %block to ptr addrspace(11)
  store ptr addrspace(10) %kept, ptr addrspace(11) %field
  call ptr addrspace(10) @box(i64 0)
  %again = load ptr addrspace(10), ptr addrspace(11) %field
  %n = call i64 @unbox(ptr addrspace(10) %again)
  ret i64 %n
}

define internal i64 @sum_over(ptr %part) nounwind {
entry:
  %count = load volatile i64, ptr @four
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i64 [ 0, %entry ], [ %more, %loop ]
  %n = call i64 %part(i64 %i)
  %more = add i64 %sum, %n
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %count
  br i1 %done, label %end, label %loop
end:
  ret i64 %more
}

define internal ptr addrspace(10) @array(i64 %count, i64 %tag) nounwind {
  %bytes = shl i64 %count, 3
  %size = shl i64 %count, 10
  %word = or i64 %size, %tag
  %header = inttoptr i64 %word to ptr addrspace(10)
  %array = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 %bytes, ptr addrspace(10) %header)
  ret ptr addrspace(10) %array
}

; The loop that fills the new array is vectorised.
define internal i64 @vectors(i64 %count) noinline nounwind {
entry:
  %even = call ptr addrspace(10) @box(i64 49)
  %odd = call ptr addrspace(10) @box(i64 50)
  %array = call ptr addrspace(10) @array(i64 %count, i64 0)
  %start = addrspacecast ptr addrspace(10) %array to ptr addrspace(11)
  br label %fill
fill:
  %i = phi i64 [ 0, %entry ], [ %next, %fill ]
  %is_odd = trunc i64 %i to i1
  %item = select i1 %is_odd, ptr addrspace(10) %odd, ptr addrspace(10) %even
  %to = getelementptr inbounds ptr addrspace(10), ptr addrspace(11) %start, i64 %i
  store ptr addrspace(10) %item, ptr addrspace(11) %to
  %next = add nuw i64 %i, 1
  %filled = icmp eq i64 %next, %count
  br i1 %filled, label %read, label %fill
read:
  %j = phi i64 [ 0, %fill ], [ %following, %read ]
  %sum = phi i64 [ 0, %fill ], [ %more, %read ]
  call ptr addrspace(10) @box(i64 0)
  %from = getelementptr inbounds ptr addrspace(10), ptr addrspace(11) %start, i64 %j
  %box = load ptr addrspace(10), ptr addrspace(11) %from
  %n = call i64 @unbox(ptr addrspace(10) %box)
  %more = add i64 %sum, %n
  %following = add nuw i64 %j, 1
  %done = icmp eq i64 %following, %count
  br i1 %done, label %end, label %read
end:
  ret i64 %more
}

; The first and third loops become memset and memmove, on derived pointers.
define internal i64 @idioms(i64 %count) noinline nounwind {
entry:
  %length = add i64 %count, 1
  %array = call ptr addrspace(10) @array(i64 %length, i64 251)
  %start = addrspacecast ptr addrspace(10) %array to ptr addrspace(11)
  br label %set
set:
  %h = phi i64 [ 0, %entry ], [ %h.next, %set ]
  %h.at = getelementptr inbounds i64, ptr addrspace(11) %start, i64 %h
  store i64 -1, ptr addrspace(11) %h.at
  %h.next = add nuw i64 %h, 1
  %h.done = icmp eq i64 %h.next, %length
  br i1 %h.done, label %number, label %set
number:
  %i = phi i64 [ 0, %set ], [ %i.next, %number ]
  call ptr addrspace(10) @box(i64 0)
  %i.next = add nuw i64 %i, 1
  %i.at = getelementptr inbounds i64, ptr addrspace(11) %start, i64 %i.next
  store i64 %i, ptr addrspace(11) %i.at
  %i.done = icmp eq i64 %i.next, %count
  br i1 %i.done, label %move, label %number
move:
  %j = phi i64 [ 0, %number ], [ %j.next, %move ]
  %j.next = add nuw i64 %j, 1
  %from = getelementptr inbounds i64, ptr addrspace(11) %start, i64 %j.next
  %moved = load i64, ptr addrspace(11) %from
  %to = getelementptr inbounds i64, ptr addrspace(11) %start, i64 %j
  store i64 %moved, ptr addrspace(11) %to
  %j.done = icmp eq i64 %j.next, %count
  br i1 %j.done, label %read, label %move
read:
  %k = phi i64 [ 0, %move ], [ %k.next, %read ]
  %sum = phi i64 [ 0, %move ], [ %more, %read ]
  call ptr addrspace(10) @box(i64 0)
  %k.at = getelementptr inbounds i64, ptr addrspace(11) %start, i64 %k
  %n = load i64, ptr addrspace(11) %k.at
  %more = add i64 %sum, %n
  %k.next = add nuw i64 %k, 1
  %k.done = icmp eq i64 %k.next, %count
  br i1 %k.done, label %end, label %read
end:
  ret i64 %more
}

define internal ptr addrspace(10) @pair(i64 %n) noinline nounwind {
  %first = call ptr addrspace(10) @box(i64 %n)
  %m = add i64 %n, 1
  %second = call ptr addrspace(10) @box(i64 %m)
  %pair = call ptr addrspace(10) @array(i64 2, i64 0)
  %left = addrspacecast ptr addrspace(10) %pair to ptr addrspace(11)
  %right = getelementptr ptr addrspace(10), ptr addrspace(11) %left, i64 1
  store ptr addrspace(10) %first, ptr addrspace(11) %left
  store ptr addrspace(10) %second, ptr addrspace(11) %right
  ret ptr addrspace(10) %pair
}

; The fields are passed instead of their addresses, so some arguments go on the stack.
define internal tailcc i64 @promoted(ptr addrspace(11) %a, ptr addrspace(11) %b, ptr addrspace(11) %c, ptr addrspace(11) %d) noinline nounwind {
  %a.0 = load ptr addrspace(10), ptr addrspace(11) %a
  %a.at = getelementptr ptr addrspace(10), ptr addrspace(11) %a, i64 1
  %a.1 = load ptr addrspace(10), ptr addrspace(11) %a.at
  %b.0 = load ptr addrspace(10), ptr addrspace(11) %b
  %b.at = getelementptr ptr addrspace(10), ptr addrspace(11) %b, i64 1
  %b.1 = load ptr addrspace(10), ptr addrspace(11) %b.at
  %c.0 = load ptr addrspace(10), ptr addrspace(11) %c
  %c.at = getelementptr ptr addrspace(10), ptr addrspace(11) %c, i64 1
  %c.1 = load ptr addrspace(10), ptr addrspace(11) %c.at
  %d.0 = load ptr addrspace(10), ptr addrspace(11) %d
  %d.at = getelementptr ptr addrspace(10), ptr addrspace(11) %d, i64 1
  %d.1 = load ptr addrspace(10), ptr addrspace(11) %d.at
  call ptr addrspace(10) @box(i64 0)
  %n.0 = call i64 @unbox(ptr addrspace(10) %a.0)
  %sum.0 = add i64 %n.0, 0
  %n.1 = call i64 @unbox(ptr addrspace(10) %a.1)
  %sum.1 = add i64 %n.1, %sum.0
  %n.2 = call i64 @unbox(ptr addrspace(10) %b.0)
  %sum.2 = add i64 %n.2, %sum.1
  %n.3 = call i64 @unbox(ptr addrspace(10) %b.1)
  %sum.3 = add i64 %n.3, %sum.2
  %n.4 = call i64 @unbox(ptr addrspace(10) %c.0)
  %sum.4 = add i64 %n.4, %sum.3
  %n.5 = call i64 @unbox(ptr addrspace(10) %c.1)
  %sum.5 = add i64 %n.5, %sum.4
  %n.6 = call i64 @unbox(ptr addrspace(10) %d.0)
  %sum.6 = add i64 %n.6, %sum.5
  %n.7 = call i64 @unbox(ptr addrspace(10) %d.1)
  %sum.7 = add i64 %n.7, %sum.6
  ret i64 %sum.7
}

define internal i64 @promotion() noinline nounwind {
  %a = call ptr addrspace(10) @pair(i64 1)
  %a.fields = addrspacecast ptr addrspace(10) %a to ptr addrspace(11)
  %b = call ptr addrspace(10) @pair(i64 3)
  %b.fields = addrspacecast ptr addrspace(10) %b to ptr addrspace(11)
  %c = call ptr addrspace(10) @pair(i64 5)
  %c.fields = addrspacecast ptr addrspace(10) %c to ptr addrspace(11)
  %d = call ptr addrspace(10) @pair(i64 7)
  %d.fields = addrspacecast ptr addrspace(10) %d to ptr addrspace(11)
  %kept = call ptr addrspace(10) @box(i64 0)
  %sum = call tailcc i64 @promoted(ptr addrspace(11) %a.fields, ptr addrspace(11) %b.fields, ptr addrspace(11) %c.fields, ptr addrspace(11) %d.fields)
  %zero = call i64 @unbox(ptr addrspace(10) %kept)
  %total = add i64 %sum, %zero
  ret i64 %total
}

define internal i32 @body() nounwind {
  %count = load volatile i64, ptr @hundred
  %part.0 = call i64 @sum_over(ptr @derived_table)
  call i32 (ptr, ...) @printf(ptr @format, i64 %part.0)
  %part.1 = call i64 @sum_over(ptr @interior_table)
  call i32 (ptr, ...) @printf(ptr @format, i64 %part.1)
  %part.2 = call i64 @sum_over(ptr @merged_allocations)
  call i32 (ptr, ...) @printf(ptr @format, i64 %part.2)
  %part.3 = call i64 @vectors(i64 %count)
  call i32 (ptr, ...) @printf(ptr @format, i64 %part.3)
  %part.4 = call i64 @idioms(i64 %count)
  call i32 (ptr, ...) @printf(ptr @format, i64 %part.4)
  %part.5 = call i64 @promotion()
  call i32 (ptr, ...) @printf(ptr @format, i64 %part.5)
  ret i32 0
}

define i32 @main() nounwind {
  %status = call i32 @passlab_run(ptr @body)
  ret i32 %status
}

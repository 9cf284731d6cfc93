; Counting random keys in a chained hash table that doubles as it fills. The table is a global
; root and grows to a large block; old cells get new counters, so both barriers are needed.
;
; A cell is { key, counter, next }, where the key is an immediate. A counter is a boxed i64.

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"

@table = internal global ptr addrspace(10) null, section "passlab_roots"
@buckets = internal global i64 0
@keys = internal global i64 0
@format = private constant [13 x i8] c"%ld %ld %ld\0A\00"

declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare void @julia.write_barrier(ptr addrspace(10), ...)
declare void @passlab.field_barrier(ptr addrspace(10), ptr addrspace(10), i64) "gc-leaf-function"
declare ptr addrspace(10) @passlab_alloc(i64, i32)
declare i64 @next_random() "gc-leaf-function"
declare i32 @printf(ptr, ...) "gc-leaf-function"

define internal ptr addrspace(10) @get(ptr addrspace(10) %block, i64 %index) nounwind {
  %fields = addrspacecast ptr addrspace(10) %block to ptr addrspace(11)
  %address = getelementptr ptr addrspace(10), ptr addrspace(11) %fields, i64 %index
  %value = load ptr addrspace(10), ptr addrspace(11) %address
  ret ptr addrspace(10) %value
}

define internal void @initialise(ptr addrspace(10) %block, i64 %index, ptr addrspace(10) %value) nounwind {
  %fields = addrspacecast ptr addrspace(10) %block to ptr addrspace(11)
  %address = getelementptr ptr addrspace(10), ptr addrspace(11) %fields, i64 %index
  store ptr addrspace(10) %value, ptr addrspace(11) %address
  ret void
}

define internal void @set_field(ptr addrspace(10) %cell, i64 %index, ptr addrspace(10) %value) nounwind {
  call void @initialise(ptr addrspace(10) %cell, i64 %index, ptr addrspace(10) %value)
  call void (ptr addrspace(10), ...) @julia.write_barrier(ptr addrspace(10) %cell, ptr addrspace(10) %value)
  ret void
}

; One word with tag 251, which the collector does not look into.
define internal ptr addrspace(10) @box(i64 %number) nounwind {
  %box = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr addrspace(10) inttoptr (i64 1275 to ptr addrspace(10))) "passlab-filled"
  %field = addrspacecast ptr addrspace(10) %box to ptr addrspace(11)
  store i64 %number, ptr addrspace(11) %field
  ret ptr addrspace(10) %box
}

define internal i64 @count_of(ptr addrspace(10) %cell) nounwind {
  %box = call ptr addrspace(10) @get(ptr addrspace(10) %cell, i64 1)
  %field = addrspacecast ptr addrspace(10) %box to ptr addrspace(11)
  %number = load i64, ptr addrspace(11) %field
  ret i64 %number
}

define internal i64 @bucket_of(ptr addrspace(10) %key) nounwind {
  %word = ptrtoint ptr addrspace(10) %key to i64
  %number = lshr i64 %word, 1
  %buckets = load i64, ptr @buckets
  %mask = sub i64 %buckets, 1
  %bucket = and i64 %number, %mask
  ret i64 %bucket
}

define internal void @link_cell(ptr addrspace(10) %cell) nounwind {
  %table = load ptr addrspace(10), ptr @table
  %key = call ptr addrspace(10) @get(ptr addrspace(10) %cell, i64 0)
  %bucket = call i64 @bucket_of(ptr addrspace(10) %key)
  %head = call ptr addrspace(10) @get(ptr addrspace(10) %table, i64 %bucket)
  call void @set_field(ptr addrspace(10) %cell, i64 2, ptr addrspace(10) %head)
  call void @initialise(ptr addrspace(10) %table, i64 %bucket, ptr addrspace(10) %cell)
  call void @passlab.field_barrier(ptr addrspace(10) %table, ptr addrspace(10) %cell, i64 %bucket)
  ret void
}

; Calls %visit on every cell of a table. %visit may relink the cell.
define internal void @each_cell(ptr addrspace(10) %table, i64 %buckets, ptr %visit) nounwind {
entry:
  br label %next.bucket

next.bucket:
  %bucket = phi i64 [ 0, %entry ], [ %following, %chain ]
  %more = icmp ult i64 %bucket, %buckets
  br i1 %more, label %start.chain, label %done

start.chain:
  %head = call ptr addrspace(10) @get(ptr addrspace(10) %table, i64 %bucket)
  %following = add i64 %bucket, 1
  br label %chain

chain:
  %cell = phi ptr addrspace(10) [ %head, %start.chain ], [ %next, %visit.cell ]
  %end = icmp eq ptr addrspace(10) %cell, null
  br i1 %end, label %next.bucket, label %visit.cell

visit.cell:
  %next = call ptr addrspace(10) @get(ptr addrspace(10) %cell, i64 2)
  call void %visit(ptr addrspace(10) %cell)
  br label %chain

done:
  ret void
}

define internal void @resize(i64 %buckets) nounwind {
  %old = load ptr addrspace(10), ptr @table
  %old.buckets = load i64, ptr @buckets
  %new = call ptr addrspace(10) @passlab_alloc(i64 %buckets, i32 0)
  store ptr addrspace(10) %new, ptr @table
  store i64 %buckets, ptr @buckets
  call void @each_cell(ptr addrspace(10) %old, i64 %old.buckets, ptr @link_cell)
  ret void
}

define internal void @add(ptr addrspace(10) %key) nounwind {
  %one = call ptr addrspace(10) @box(i64 1)
  %cell = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 24, ptr addrspace(10) inttoptr (i64 3072 to ptr addrspace(10)))
  call void @initialise(ptr addrspace(10) %cell, i64 0, ptr addrspace(10) %key)
  call void @initialise(ptr addrspace(10) %cell, i64 1, ptr addrspace(10) %one)
  call void @link_cell(ptr addrspace(10) %cell)
  %before = load i64, ptr @keys
  %keys = add i64 %before, 1
  store i64 %keys, ptr @keys
  %buckets = load i64, ptr @buckets
  %crowded = icmp ugt i64 %keys, %buckets
  br i1 %crowded, label %grow, label %done

grow:
  %doubled = shl i64 %buckets, 1
  call void @resize(i64 %doubled)
  br label %done

done:
  ret void
}

define internal void @count(ptr addrspace(10) %key) nounwind {
entry:
  %table = load ptr addrspace(10), ptr @table
  %bucket = call i64 @bucket_of(ptr addrspace(10) %key)
  %head = call ptr addrspace(10) @get(ptr addrspace(10) %table, i64 %bucket)
  br label %search

search:
  %cell = phi ptr addrspace(10) [ %head, %entry ], [ %next, %compare ]
  %end = icmp eq ptr addrspace(10) %cell, null
  br i1 %end, label %missing, label %compare

compare:
  %candidate = call ptr addrspace(10) @get(ptr addrspace(10) %cell, i64 0)
  %next = call ptr addrspace(10) @get(ptr addrspace(10) %cell, i64 2)
  %same = icmp eq ptr addrspace(10) %candidate, %key
  br i1 %same, label %found, label %search

found:
  %old = call i64 @count_of(ptr addrspace(10) %cell)
  %new = add i64 %old, 1
  %counter = call ptr addrspace(10) @box(i64 %new)
  call void @set_field(ptr addrspace(10) %cell, i64 1, ptr addrspace(10) %counter)
  ret void

missing:
  call void @add(ptr addrspace(10) %key)
  ret void
}

@squares = internal global i64 0

define internal void @add_square(ptr addrspace(10) %cell) nounwind {
  %count = call i64 @count_of(ptr addrspace(10) %cell)
  %square = mul i64 %count, %count
  %old = load i64, ptr @squares
  %new = add i64 %old, %square
  store i64 %new, ptr @squares
  ret void
}

; Prints the number of draws, of distinct keys, and the sum of the squared counts.
define void @run(i64 %draws) nounwind {
entry:
  call void @resize(i64 8)
  %share = udiv i64 %draws, 32
  %range = add i64 %share, 1
  br label %draw

draw:
  %drawn = phi i64 [ 0, %entry ], [ %drawn.next, %draw ]
  %random = call i64 @next_random()
  %reduced = urem i64 %random, %range
  %spread = mul i64 %reduced, 7
  %doubled = shl i64 %spread, 1
  %word = or i64 %doubled, 1
  %key = inttoptr i64 %word to ptr addrspace(10)
  call void @count(ptr addrspace(10) %key)
  %drawn.next = add i64 %drawn, 1
  %finished = icmp uge i64 %drawn.next, %draws
  br i1 %finished, label %report, label %draw

report:
  %table = load ptr addrspace(10), ptr @table
  %buckets = load i64, ptr @buckets
  call void @each_cell(ptr addrspace(10) %table, i64 %buckets, ptr @add_square)
  %keys = load i64, ptr @keys
  %squares = load i64, ptr @squares
  %printed = call i32 (ptr, ...) @printf(ptr @format, i64 %drawn.next, i64 %keys, i64 %squares)
  ret void
}

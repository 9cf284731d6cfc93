; Each function holds its only reference to a box, across a collection, in a way that
; RewriteStatepointsForGC or a stack-map walker is known to get wrong.

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"

@format = private constant [5 x i8] c"%ld\0A\00"

declare ptr addrspace(10) @julia.gc_alloc_obj(ptr, i64, ptr addrspace(10))
declare i32 @passlab_run(ptr)
declare void @passlab_collect(i32)
declare i32 @printf(ptr, ...) "gc-leaf-function"

define internal ptr addrspace(10) @box(i64 %number) noinline nounwind {
  %box = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr addrspace(10) inttoptr (i64 1275 to ptr addrspace(10)))
  %field = addrspacecast ptr addrspace(10) %box to ptr addrspace(11)
  store i64 %number, ptr addrspace(11) %field
  call void @passlab_collect(i32 1)
  ret ptr addrspace(10) %box
}

define internal i64 @unbox(ptr addrspace(10) %box) noinline nounwind {
  call void @passlab_collect(i32 1)
  %field = addrspacecast ptr addrspace(10) %box to ptr addrspace(11)
  %number = load i64, ptr addrspace(11) %field
  ret i64 %number
}

define internal { ptr addrspace(10), i1 } @flagged() noinline nounwind {
  %box = call ptr addrspace(10) @box(i64 3)
  %result = insertvalue { ptr addrspace(10), i1 } { ptr addrspace(10) null, i1 true }, ptr addrspace(10) %box, 0
  ret { ptr addrspace(10), i1 } %result
}

define internal i64 @in_aggregate() noinline nounwind {
  %pair = call { ptr addrspace(10), i1 } @flagged()
  call void @passlab_collect(i32 1)
  %box = extractvalue { ptr addrspace(10), i1 } %pair, 0
  %number = call i64 @unbox(ptr addrspace(10) %box)
  ret i64 %number
}

define internal void @fill(ptr %buffer) noinline nounwind {
  call void @passlab_collect(i32 0)
  call void @passlab_collect(i32 0)
  %box = call ptr addrspace(10) @julia.gc_alloc_obj(ptr null, i64 8, ptr addrspace(10) inttoptr (i64 1275 to ptr addrspace(10)))
  %field = addrspacecast ptr addrspace(10) %box to ptr addrspace(11)
  store i64 7, ptr addrspace(11) %field
  store ptr addrspace(10) %box, ptr %buffer
  call void @passlab_collect(i32 0)
  ret void
}

; Its frame stands between the buffer's and the writer, and is seen by several minor collections.
define internal i64 @pass_on(ptr %buffer) noinline nounwind {
  %zero = call ptr addrspace(10) @box(i64 0)
  call void @fill(ptr %buffer)
  %number = call i64 @unbox(ptr addrspace(10) %zero)
  ret i64 %number
}

define internal i64 @in_buffer() noinline nounwind {
  %buffer = alloca ptr addrspace(10)
  store ptr addrspace(10) null, ptr %buffer
  %zero = call i64 @pass_on(ptr %buffer)
  %box = load ptr addrspace(10), ptr %buffer
  %number = call i64 @unbox(ptr addrspace(10) %box)
  %sum = add i64 %number, %zero
  ret i64 %sum
}

define internal i64 @derived() noinline nounwind {
  %box = call ptr addrspace(10) @box(i64 11)
  %field = addrspacecast ptr addrspace(10) %box to ptr addrspace(11)
  %beyond = getelementptr i64, ptr addrspace(11) %field, i64 5
  call void @passlab_collect(i32 1)
  %back = getelementptr i64, ptr addrspace(11) %beyond, i64 -5
  %number = load i64, ptr addrspace(11) %back
  ret i64 %number
}

define internal i64 @eleven(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 %h, i64 %i, i64 %j, ptr addrspace(10) %box) noinline nounwind {
  %k = call i64 @unbox(ptr addrspace(10) %box)
  %ab = add i64 %a, %b
  %cd = add i64 %c, %d
  %ef = add i64 %e, %f
  %gh = add i64 %g, %h
  %ij = add i64 %i, %j
  %abcd = add i64 %ab, %cd
  %efgh = add i64 %ef, %gh
  %ijk = add i64 %ij, %k
  %most = add i64 %abcd, %efgh
  %all = add i64 %most, %ijk
  ret i64 %all
}

@callee = internal global ptr @eleven

define internal i64 @stack_arguments() noinline nounwind {
  %kept = call ptr addrspace(10) @box(i64 5)
  %passed = call ptr addrspace(10) @box(i64 6)
  %callee = load volatile ptr, ptr @callee
  %sum = call i64 %callee(i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10, ptr addrspace(10) %passed)
  %number = call i64 @unbox(ptr addrspace(10) %kept)
  %all = add i64 %sum, %number
  ret i64 %all
}

define internal <2 x ptr addrspace(10)> @lanes() noinline nounwind {
  %box = call ptr addrspace(10) @box(i64 13)
  %lanes = insertelement <2 x ptr addrspace(10)> zeroinitializer, ptr addrspace(10) %box, i32 1
  ret <2 x ptr addrspace(10)> %lanes
}

define internal i64 @in_vector() noinline nounwind {
  %lanes = call <2 x ptr addrspace(10)> @lanes()
  call void @passlab_collect(i32 1)
  %box = extractelement <2 x ptr addrspace(10)> %lanes, i32 1
  %number = call i64 @unbox(ptr addrspace(10) %box)
  ret i64 %number
}

; The aggregate keeps a frame here, which counts on the caller to root the argument.
define internal i64 @borrow(ptr addrspace(10) %box) noinline nounwind {
  %pair = call { ptr addrspace(10), i1 } @flagged()
  %field = addrspacecast ptr addrspace(10) %box to ptr addrspace(11)
  %number = load i64, ptr addrspace(11) %field
  ret i64 %number
}

define internal i64 @lent() noinline nounwind {
  %box = call ptr addrspace(10) @box(i64 17)
  %number = call i64 @borrow(ptr addrspace(10) %box)
  ret i64 %number
}

define internal void @show(ptr %case) noinline nounwind {
  %number = call i64 %case()
  %printed = call i32 (ptr, ...) @printf(ptr @format, i64 %number)
  ret void
}

define internal i32 @body() nounwind {
  call void @show(ptr @in_aggregate)
  call void @show(ptr @in_buffer)
  call void @show(ptr @derived)
  call void @show(ptr @stack_arguments)
  call void @show(ptr @in_vector)
  call void @show(ptr @lent)
  ret i32 0
}

define i32 @main() nounwind {
  %status = call i32 @passlab_run(ptr @body)
  ret i32 %status
}

; What generated functions may call; collector.c defines it. `T` is spelled out on reading.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"

@permanent = external constant T
@mutable_root = external global T
@statics = external global [16 x i64] ; four objects outside the heap
@table = external constant [4 x ptr addrspace(11)] ; their addresses
@other_table = external constant [4 x ptr addrspace(11)]

declare i32 @choose(i32) "gc-leaf-function"
declare void @observe(i64) "gc-leaf-function"
declare void @initialise(ptr addrspace(11)) "gc-leaf-function"
declare void @collect()
declare T @make(T, T)
declare { T, i8 } @make_union()
declare void @make_pair(ptr sret([2 x T]))
declare void @make_mixed(ptr sret({ T, i64, T }), ptr nocapture)
declare void @read_derived(ptr addrspace(11))
declare void @read_raw(ptr)
declare void @read_rooting(ptr addrspace(12))
declare void @read_buffer(ptr nocapture readonly, i64)
declare void @keep_address(ptr)
declare void @read_kept()
declare T @j1_reader(T, ptr, i32)
declare T @ijl_invoke(T, ptr, i32, T)
declare T @ijl_apply_generic(T, ptr, i32)
declare ptr @enter_handler()
declare void @leave_handler()
declare void @maybe_throw()
declare void @throw(T) noreturn
declare i32 @_setjmp(ptr) returns_twice

declare ptr @julia.get_pgcstack()
declare void @julia.safepoint(ptr)
declare T @julia.gc_alloc_obj(ptr, i64, T)
declare void @julia.write_barrier(T, ...)
declare T @julia.call(ptr, T, ...)
declare T @julia.call2(ptr, T, T, ...)
declare T @julia.typeof(T)
declare ptr @julia.pointer_from_objref(ptr addrspace(11))
declare ptr addrspace(13) @julia.gc_loaded(T, ptr)
declare token @llvm.julia.gc_preserve_begin(...)
declare void @llvm.julia.gc_preserve_end(token)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memcpy.p0.p11.i64(ptr, ptr addrspace(11), i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.lifetime.start.p0(i64, ptr)
declare void @llvm.lifetime.end.p0(i64, ptr)

!0 = !{!"jtbaa"}
!1 = !{!"jtbaa_immut", !0, i64 0}
!2 = !{!1, !1, i64 0}

; Only a barrier that can record something stays.
; CHECK: @julia.gc_alloc_obj
; CHECK-NOT: write_barrier
; CHECK: call void @collect()
; CHECK: @julia.write_barrier(T %new, T %a)
define void @f(T %a, i64 %n) {
  %new = call T @julia.gc_alloc_obj(ptr null, i64 8, T null)
  call void (T, ...) @julia.write_barrier(T %new, T %a)
  %immediate = inttoptr i64 %n to T
  %constant = load T, ptr @permanent
  call void (T, ...) @julia.write_barrier(T %a, T %immediate, T %constant, T %a)
  call void @collect()
  call void (T, ...) @julia.write_barrier(T %new, T %a)
  ret void
}

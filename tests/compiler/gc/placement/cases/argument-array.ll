; The array is in the frame, and an argument that was rooted before is already in place.
; CHECK: new 2
; CHECK: slot[1] = %x
; CHECK-NEXT: %y = call
; CHECK-NEXT: slot[0] = %y
; CHECK-NEXT: %r = call T @j1_reader(T %f, ptr slot[0], i32 2)
define T @f(T %f) {
  %x = call T @make(T null, T null)
  %y = call T @make(T null, T null)
  %r = call T (ptr, T, ...) @julia.call(ptr @j1_reader, T %f, T %y, T %x)
  ret T %r
}

; A callee may overwrite the array, so what outlives the call has a slot outside it.
; CHECK-LABEL: @outlives(
; CHECK: slot[1] = %x
; CHECK-NEXT: slot[0] = %x
; CHECK-NEXT: call T @ijl_invoke(T %f, ptr slot[0], i32 1, T %method)
define T @outlives(T %f, T %method) {
  %x = call T @make(T null, T null)
  %r = call T (ptr, T, T, ...) @julia.call2(ptr @ijl_invoke, T %method, T %f, T %x)
  ret T %x
}

; CHECK-LABEL: @nothing_to_root(
; CHECK-NOT: new
; CHECK: call T @j1_reader(T %f, ptr null, i32 0)
define T @nothing_to_root(T %f) {
  %u = call T (ptr, T, ...) @julia.call(ptr @j1_reader, T %f, T %f)
  %r = call T (ptr, T, ...) @julia.call(ptr @j1_reader, T %f)
  ret T %r
}

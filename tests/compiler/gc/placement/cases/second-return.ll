; Julia 22516. %kept is used only after the second return, so its slot is left alone.
; CHECK: new 2
; CHECK: slot[0] = %kept
; CHECK-NOT: slot[0] =
; CHECK: slot[1] = %other
; CHECK-NOT: slot[0] =
define T @f(ptr %buffer) {
  %kept = call T @make(T null, T null)
  %again = call i32 @_setjmp(ptr %buffer)
  %first = icmp eq i32 %again, 0
  br i1 %first, label %try, label %catch
try:
  %other = call T @make(T null, T null)
  call void @maybe_throw()
  ret T %other
catch:
  ret T %kept
}

; The first path may overwrite the slot that %child had before the call.
; CHECK-LABEL: @overwritten(
; CHECK: catch:
; CHECK: slot[{{.}}] = %child
define T @overwritten(ptr %buffer) {
  %parent = call T @make(T null, T null)
  %field = addrspacecast T %parent to ptr addrspace(11)
  %child = load T, ptr addrspace(11) %field, !tbaa !2
  %again = call i32 @_setjmp(ptr %buffer)
  %first = icmp eq i32 %again, 0
  br i1 %first, label %try, label %catch
try:
  %other = call T @make(T %parent, T null)
  call void @maybe_throw()
  ret T %other
catch:
  call void @collect()
  ret T %child
}

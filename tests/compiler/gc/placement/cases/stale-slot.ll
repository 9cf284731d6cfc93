; Julia 52935. A dead object leaves its slot, except on the way to `unreachable`.
; CHECK: slot[1] = %x
; CHECK: fail:
; CHECK-NOT: = null
; CHECK: go:
; CHECK-NEXT: slot[1] = null
; CHECK-NEXT: call void @collect()
define T @f(i1 %c) {
  %y = load T, ptr @mutable_root
  %x = load volatile T, ptr @mutable_root
  %u = call T @make(T %x, T null)
  br i1 %c, label %fail, label %go
fail:
  call void @throw(T %y)
  unreachable
go:
  call void @collect()
  ret T %y
}

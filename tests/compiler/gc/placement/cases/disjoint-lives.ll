; Objects that are never live together share a slot.
; CHECK: new 1
; CHECK: slot[0] = %x
; CHECK: slot[0] = %y
define void @f() {
  %x = call T @make(T null, T null)
  %u = call T @make(T %x, T null)
  %y = call T @make(T null, T null)
  %v = call T @make(T %y, T null)
  ret void
}

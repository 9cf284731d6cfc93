; One store where the object dies serves all the safepoints that follow.
; CHECK: %u = call T @make
; CHECK-NEXT: slot[1] = null
; CHECK-NOT: = null
define T @f(i1 %c) {
  %y = load T, ptr @mutable_root
  %x = load volatile T, ptr @mutable_root
  %u = call T @make(T %x, T null)
  br i1 %c, label %left, label %join
left:
  call void @collect()
  br label %join
join:
  call void @collect()
  ret T %y
}

; The frame and the store wait for the paths that have a safepoint.
; CHECK: %x = call T @make
; CHECK-NEXT: switch
; CHECK: one:
; CHECK-NEXT: push 1
; CHECK-NEXT: slot[0] = %x
; CHECK-NEXT: call void @collect()
; CHECK-NEXT: pop
; CHECK: fast:
; CHECK-NEXT: ret T %x
define T @f(i32 %n) {
  %x = call T @make(T null, T null)
  switch i32 %n, label %fast [ i32 1, label %one
                               i32 2, label %two ]
one:
  call void @collect()
  br label %fast
two:
  call void @collect()
  br label %fast
fast:
  ret T %x
}

; The frame is popped however the function is left.
; CHECK: push 1
; CHECK: slot[0] = %x
; CHECK-NEXT: invoke
; CHECK: pop
; CHECK-NEXT: ret T %y
; CHECK: pop
; CHECK-NEXT: resume
define T @f() personality ptr @collect {
  %x = call T @make(T null, T null)
  %y = invoke T @make(T %x, T null)
          to label %fine unwind label %thrown
fine:
  call void @collect()
  ret T %y
thrown:
  %e = landingpad { ptr, i32 }
          cleanup
  resume { ptr, i32 } %e
}

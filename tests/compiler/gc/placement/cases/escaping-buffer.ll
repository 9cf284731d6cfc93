; A buffer whose address is kept elsewhere has its slot for the whole call.
; CHECK: new 2
; CHECK-NEXT: %cell = &slot[0]
; CHECK: slot[1] = %x
define T @f(T %a) {
  %cell = alloca T
  store T %a, ptr %cell
  call void @keep_address(ptr %cell)
  %x = call T @make(T null, T null)
  call void @read_kept()
  ret T %x
}

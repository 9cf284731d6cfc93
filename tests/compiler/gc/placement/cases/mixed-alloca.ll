; A tracked pointer stored among other data is repeated in the frame.
; CHECK: %shadow.0 = &slot[0]
; CHECK: store T %x, ptr %field
; CHECK: store T %x, ptr %shadow
define T @f() {
  %record = alloca { i64, T }
  %x = call T @make(T null, T null)
  %field = getelementptr { i64, T }, ptr %record, i32 0, i32 1
  store T %x, ptr %field
  call void @collect()
  %y = load T, ptr %field
  ret T %y
}

; CHECK-LABEL: @copied(
; CHECK: @llvm.memcpy
; CHECK: [[COPY:%shadow.[0-9]+]] = load T
; CHECK: store T [[COPY]], ptr %shadow
define T @copied() {
  %record = alloca { i64, T }
  %x = call T @make(T null, T null)
  %source = addrspacecast T %x to ptr addrspace(11)
  call void @llvm.memcpy.p0.p11.i64(ptr %record, ptr addrspace(11) %source, i64 16, i1 false)
  call void @collect()
  %field = getelementptr i8, ptr %record, i64 8
  %y = load T, ptr %field
  ret T %y
}

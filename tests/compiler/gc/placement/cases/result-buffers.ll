; Julia 35335. Result buffers are in the frame, and share it when their lives do not overlap.
; CHECK: new 2
; CHECK-NEXT: %first = &slot[0]
; CHECK-NEXT: %second = &slot[0]
; CHECK-NOT: llvm.memset
define T @f() {
  %first = alloca [2 x T]
  %second = alloca [2 x T]
  call void @llvm.memset.p0.i64(ptr %second, i8 0, i64 16, i1 false)
  call void @make_pair(ptr sret([2 x T]) %first)
  call void @collect()
  %x = load T, ptr %first
  %u = call T @make(T %x, T null)
  call void @make_pair(ptr sret([2 x T]) %second)
  call void @collect()
  %y = load T, ptr %second
  ret T %y
}

; The roots of a mixed result stay until the result itself has been read.
; CHECK-LABEL: @mixed(
; CHECK: new 3
; CHECK: slot[2] = %y
define T @mixed() {
  %result = alloca { T, i64, T }
  %roots = alloca [2 x T]
  call void @make_mixed(ptr sret({ T, i64, T }) %result, ptr noalias nocapture %roots)
  %y = call T @make(T null, T null)
  %u = call T @make(T %y, T null)
  %x = load T, ptr %result
  ret T %x
}

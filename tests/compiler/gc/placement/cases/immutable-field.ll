; An immutable field needs no slot while its parent lives, and gets one when it outlives it.
; CHECK: slot[0] = %parent
; CHECK-NEXT: call void @collect()
; CHECK-NEXT: %u = call T @make(T %parent
; CHECK-NEXT: slot[0] = %child
; CHECK-NEXT: call void @collect()
define T @f() {
  %parent = call T @make(T null, T null)
  %field = addrspacecast T %parent to ptr addrspace(11)
  %child = load T, ptr addrspace(11) %field, !tbaa !2
  call void @collect()
  %u = call T @make(T %parent, T null)
  call void @collect()
  ret T %child
}

; CHECK-LABEL: @mutable(
; CHECK: slot[{{.}}] = %child
define T @mutable(T %parent) {
  %field = addrspacecast T %parent to ptr addrspace(11)
  %child = load T, ptr addrspace(11) %field
  call void @collect()
  ret T %child
}

; CHECK-LABEL: @walk(
; CHECK-NOT: new
define void @walk(T %list, i1 %more) {
entry:
  br label %loop
loop:
  %cell = phi T [ %list, %entry ], [ %next, %loop ]
  call void @collect()
  %field = addrspacecast T %cell to ptr addrspace(11)
  %next = load T, ptr addrspace(11) %field, !tbaa !2
  br i1 %more, label %loop, label %done
done:
  ret void
}

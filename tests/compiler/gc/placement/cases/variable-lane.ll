; A derived pointer at a variable lane has the base at that lane.
; CHECK: [[BASE:%base.[0-9]+]] = select i1 {{.*}}, T %y, T %x
; CHECK: slot[0] = [[BASE]]
; CHECK: @collect
define T @extracted(T %a, i32 %i) {
  %x = call T @make(T null, T null)
  %y = call T @make(T null, T null)
  %half = insertelement <2 x T> poison, T %x, i32 0
  %both = insertelement <2 x T> %half, T %y, i32 1
  %derived = addrspacecast <2 x T> %both to <2 x ptr addrspace(11)>
  %one = extractelement <2 x ptr addrspace(11)> %derived, i32 %i
  call void @collect()
  %field = load T, ptr addrspace(11) %one
  ret T %field
}

; CHECK-LABEL: @inserted(
; CHECK: [[BASE:%base.[0-9]+]] = select i1 {{.*}}, T %x, T null
; CHECK: slot[0] = [[BASE]]
; CHECK: @collect
define T @inserted(<2 x ptr addrspace(11)> %old, i32 %i) {
  %x = call T @make(T null, T null)
  %new = addrspacecast T %x to ptr addrspace(11)
  %both = insertelement <2 x ptr addrspace(11)> %old, ptr addrspace(11) %new, i32 %i
  call void @collect()
  %one = extractelement <2 x ptr addrspace(11)> %both, i32 1
  %field = load T, ptr addrspace(11) %one
  ret T %field
}

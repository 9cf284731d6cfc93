; A derived pointer from a constant table has no object to root. Merged with one that has, it
; counts as null.
; CHECK: [[BASE:%base.[0-9]+]] = select i1 %c, T null, T %x
; CHECK: slot[0] = [[BASE]]
define i64 @f(i1 %c, i64 %i) {
  %x = load T, ptr @mutable_root
  %field = addrspacecast T %x to ptr addrspace(11)
  %entry = getelementptr ptr addrspace(11), ptr @table, i64 %i
  %static = load ptr addrspace(11), ptr %entry
  %either = select i1 %c, ptr addrspace(11) %static, ptr addrspace(11) %field
  call void @collect()
  %n = load i64, ptr addrspace(11) %either
  ret i64 %n
}

; CHECK-LABEL: @gathered(
; CHECK-NOT: slot
define i64 @gathered(<2 x i64> %i) {
  %entries = getelementptr ptr addrspace(11), ptr @table, <2 x i64> %i
  %both = call <2 x ptr addrspace(11)> @llvm.masked.gather.v2p11.v2p0(<2 x ptr> %entries, i32 8, <2 x i1> <i1 1, i1 1>, <2 x ptr addrspace(11)> poison)
  call void @collect()
  %static = extractelement <2 x ptr addrspace(11)> %both, i32 1
  %n = load i64, ptr addrspace(11) %static
  ret i64 %n
}

declare <2 x ptr addrspace(11)> @llvm.masked.gather.v2p11.v2p0(<2 x ptr>, i32, <2 x i1>, <2 x ptr addrspace(11)>)

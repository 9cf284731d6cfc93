; Julia 23949. Each lane is an object, and only the lanes still to be used are rooted.
; CHECK: new 1
; CHECK: [[LANE:%lane.[0-9]+]] = extractelement <2 x T> %pair, i32 1
; CHECK: slot[0] = [[LANE]]
define T @f() {
  %pair = load <2 x T>, ptr @mutable_root
  %swapped = shufflevector <2 x T> %pair, <2 x T> poison, <2 x i32> <i32 1, i32 0>
  call void @collect()
  %x = extractelement <2 x T> %swapped, i32 0
  ret T %x
}

; CHECK-LABEL: @lifted(
; CHECK: new 2
; CHECK-COUNT-2: = select i1
define void @lifted(<2 x i1> %c) {
  %left = load <2 x T>, ptr @mutable_root
  %right = load volatile <2 x T>, ptr @mutable_root
  %l = addrspacecast <2 x T> %left to <2 x ptr addrspace(11)>
  %r = addrspacecast <2 x T> %right to <2 x ptr addrspace(11)>
  %either = select <2 x i1> %c, <2 x ptr addrspace(11)> %l, <2 x ptr addrspace(11)> %r
  call void @collect()
  %first = extractelement <2 x ptr addrspace(11)> %either, i32 0
  %second = extractelement <2 x ptr addrspace(11)> %either, i32 1
  store i64 0, ptr addrspace(11) %first
  store i64 0, ptr addrspace(11) %second
  ret void
}

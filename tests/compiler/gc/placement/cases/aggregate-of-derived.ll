; Julia 47298. The base of a derived pointer is found through an aggregate and a phi of it.
; CHECK: [[BASE:%base.[0-9]+]] = phi T [ %x, %entry ], [ %y, %other ]
; CHECK: slot[0] = [[BASE]]
define i64 @f(i1 %c) {
entry:
  %x = call T @make(T null, T null)
  %dx = addrspacecast T %x to ptr addrspace(11)
  %ax = insertvalue { i64, ptr addrspace(11) } undef, ptr addrspace(11) %dx, 1
  br i1 %c, label %other, label %join
other:
  %y = call T @make(T null, T null)
  %dy = addrspacecast T %y to ptr addrspace(11)
  %ay = insertvalue { i64, ptr addrspace(11) } undef, ptr addrspace(11) %dy, 1
  br label %join
join:
  %a = phi { i64, ptr addrspace(11) } [ %ax, %entry ], [ %ay, %other ]
  call void @collect()
  %d = extractvalue { i64, ptr addrspace(11) } %a, 1
  %n = load i64, ptr addrspace(11) %d
  ret i64 %n
}

; CHECK-LABEL: @union(
; CHECK: [[LANE:%lane.[0-9]+]] = extractvalue { T, i8 } %u, 0
; CHECK: slot[0] = [[LANE]]
define { T, i8 } @union() {
  %u = call { T, i8 } @make_union()
  call void @collect()
  ret { T, i8 } %u
}

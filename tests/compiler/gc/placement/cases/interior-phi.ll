; A phi of tracked pointers into the middle of objects is rooted by their bases.
; CHECK: [[BASE:%base.[0-9]+]] = phi T [ %x, %entry ], [ %y, %other ]
; CHECK: slot[0] = [[BASE]]
define i64 @f(i1 %c) {
entry:
  %x = load T, ptr @mutable_root
  %px = getelementptr i8, T %x, i64 800
  br i1 %c, label %other, label %join
other:
  %y = load volatile T, ptr @mutable_root
  br label %join
join:
  %p = phi T [ %px, %entry ], [ %y, %other ]
  call void @collect()
  %n = load i64, T %p
  ret i64 %n
}

; CHECK-LABEL: @undefined(
; CHECK: %p = phi T [ null, %entry ], [ %y, %other ]
define T @undefined(i1 %c) {
entry:
  br i1 %c, label %other, label %join
other:
  %y = load T, ptr @mutable_root
  br label %join
join:
  %p = phi T [ poison, %entry ], [ %y, %other ]
  call void @collect()
  ret T %p
}

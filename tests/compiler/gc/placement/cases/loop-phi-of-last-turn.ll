; Julia 24098. %previous is last turn's %x, so this turn's %x does not keep it alive.
; CHECK: new 2
; CHECK-DAG: slot[{{.}}] = %previous
; CHECK-DAG: slot[{{.}}] = %x
define void @f(T %a, i1 %more) {
entry:
  br label %loop
loop:
  %previous = phi T [ %a, %entry ], [ %x, %loop ]
  %x = load T, ptr @mutable_root
  call void @collect()
  %u = call T @make(T %previous, T %x)
  br i1 %more, label %loop, label %done
done:
  ret void
}

; The same through a second phi, after the loop.
; CHECK-LABEL: @through(
; CHECK: slot[{{.}}] = %either
define void @through(T %a, i1 %more) {
entry:
  br label %loop
loop:
  %previous = phi T [ %a, %entry ], [ %x, %loop ]
  %x = load T, ptr @mutable_root
  br i1 %more, label %loop, label %exit
exit:
  br i1 %more, label %other, label %done
other:
  br label %done
done:
  %either = phi T [ %previous, %exit ], [ %a, %other ]
  %u = call T @make(T %either, T %x)
  ret void
}

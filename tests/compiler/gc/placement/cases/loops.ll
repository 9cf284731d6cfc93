; The push, and the store of what the loop does not change, come before the loop.
; CHECK: push 1
; CHECK-NEXT: slot[0] = %x
; CHECK-NEXT: br label %loop
; CHECK-NEXT: loop:
; CHECK-NEXT: call void @collect()
; CHECK-NEXT: br i1
; CHECK-NEXT: done:
; CHECK-NEXT: pop
define T @f(i1 %more) {
  %x = call T @make(T null, T null)
  br label %loop
loop:
  call void @collect()
  br i1 %more, label %loop, label %done
done:
  ret T %x
}

; CHECK-LABEL: @irreducible(
; CHECK-DAG: slot[{{.}}] = %left
; CHECK-DAG: slot[{{.}}] = %right
define T @irreducible(i1 %c) {
entry:
  %x = call T @make(T null, T null)
  br i1 %c, label %a, label %b
a:
  %left = phi T [ %x, %entry ], [ %fromb, %b ]
  %froma = call T @make(T %left, T null)
  br label %b
b:
  %right = phi T [ %x, %entry ], [ %froma, %a ]
  %fromb = call T @make(T %right, T null)
  br i1 %c, label %a, label %done
done:
  ret T %x
}

; A tailcc function roots its own arguments. Its base case and last call have no frame.
; CHECK: base:
; CHECK-NEXT: ret T %b
; CHECK-NEXT: step:
; CHECK-NEXT: push 1
; CHECK-NEXT: slot[0] = %b
; CHECK-NEXT: %x = call tailcc T @f(T %a
; CHECK-NEXT: pop
; CHECK-NEXT: musttail call
define tailcc T @f(T %a, T %b, i1 %c) {
  br i1 %c, label %base, label %step
base:
  ret T %b
step:
  %x = tail call tailcc T @f(T %a, T null, i1 %c)
  %y = musttail call tailcc T @allocates(T %x, T %b, i1 %c)
  ret T %y
}

; Only the slow path of an allocation touches the frame, even in a loop.
; CHECK-LABEL: @allocates(T %a
; CHECK-NOT: push
; CHECK: slow:
; CHECK-NEXT: push 1
; CHECK-NEXT: slot[0] = %b
; CHECK-NEXT: @refill
; CHECK-NEXT: pop
; CHECK-NOT: pop
; CHECK: ret T %b
define tailcc T @allocates(T %a, T %b, i1 %c) {
  br label %loop
loop:
  br i1 %c, label %slow, label %next
slow:
  call preserve_allcc void @refill()
  br label %next
next:
  br i1 %c, label %loop, label %done
done:
  ret T %b
}

; A function that cannot collect is no safepoint, even if it is recursive.
; CHECK-LABEL: @counts(T %a
; CHECK-SAME: "gc-leaf-function"
; CHECK-NOT: new
define tailcc T @counts(T %a, T %b) {
  %x = call tailcc T @counts(T %b, T %a)
  ret T %a
}

declare preserve_allcc void @refill()

; Arguments, constants, immediates and objects that cross no safepoint need no frame.
; CHECK-NOT: new
; CHECK: ret T %x
; CHECK-NOT: new
define T @f(T %a, ptr %arguments, i64 %n, i1 %c) {
  %passed = load T, ptr %arguments
  %constant = load T, ptr @permanent
  %immediate = inttoptr i64 %n to T
  %either = select i1 %c, T %immediate, T %constant
  %type = call T @julia.typeof(T %a)
  call void @collect()
  %u = call T @make(T %a, T %passed)
  %x = call T @make(T %either, T %type)
  call void @observe(i64 0)
  ret T %x
}

define void @callee_roots_its_argument() {
  %x = call T @make(T null, T null)
  %rooting = addrspacecast T %x to ptr addrspace(12)
  call void @read_rooting(ptr addrspace(12) %rooting)
  ret void
}

; Regions, bundles and gc_loaded keep an object alive, and are then removed.
; CHECK-LABEL: @preserve(
; CHECK-NOT: gc_preserve
; CHECK: %raw = addrspacecast ptr addrspace(11) %derived to ptr
; CHECK: slot[0] = %x
; CHECK-NEXT: call void @read_raw
; CHECK-NEXT: pop
; CHECK-NEXT: call void @collect
define void @preserve() {
  %x = call T @make(T null, T null)
  %token = call token (...) @llvm.julia.gc_preserve_begin(T %x)
  %derived = addrspacecast T %x to ptr addrspace(11)
  %raw = call ptr @julia.pointer_from_objref(ptr addrspace(11) %derived)
  call void @read_raw(ptr %raw)
  call void @llvm.julia.gc_preserve_end(token %token)
  call void @collect()
  ret void
}

; CHECK-LABEL: @bundle(
; CHECK: slot[0] = %x
; CHECK-NEXT: call void @read_raw(ptr %raw){{$}}
define void @bundle(ptr %raw) {
  %x = call T @make(T null, T null)
  call void @read_raw(ptr %raw) [ "jl_roots"(T %x) ]
  ret void
}

; CHECK-LABEL: @loaded(
; CHECK: %data = addrspacecast ptr %raw to ptr addrspace(13)
; CHECK: slot[0] = %x
define i64 @loaded(ptr %raw) {
  %x = call T @make(T null, T null)
  %data = call ptr addrspace(13) @julia.gc_loaded(T %x, ptr %raw)
  call void @collect()
  %n = load i64, ptr addrspace(13) %data
  ret i64 %n
}

; A freed object's address could be given to the new one.
; CHECK-LABEL: @compared(
; CHECK: slot[0] = %x
define i1 @compared() {
  %x = call T @make(T null, T null)
  %y = call T @make(T null, T null)
  %same = icmp eq T %x, %y
  ret i1 %same
}

; %first is dead before %second is made, so the two can share a slot.
declare ptr addrspace(10) @make()
declare void @use(ptr addrspace(10))
declare void @pause()

define void @my_function() {
  %first = call ptr addrspace(10) @make()
  call void @pause()
  call void @use(ptr addrspace(10) %first)
  %second = call ptr addrspace(10) @make()
  call void @use(ptr addrspace(10) %second)
  ret void
}

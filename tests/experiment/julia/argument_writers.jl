# Calls builtins and generic functions with their argument array in read-only memory, and prints
# one line a call: the callee, then whether it `reads` or `writes` the array.

const PAGE = 4096
const page = ccall(:mmap, Ptr{Ptr{Cvoid}}, (Ptr{Cvoid}, Csize_t, Cint, Cint, Cint, Int), C_NULL, PAGE, 3, 0x22, -1, 0)
protect(mode) = ccall(:mprotect, Cint, (Ptr{Cvoid}, Csize_t, Cint), page, PAGE, mode)

function writes(@nospecialize(f), arguments::Vector{Any})
    protect(3)
    unsafe_copyto!(page, Ptr{Ptr{Cvoid}}(pointer(arguments)), length(arguments))
    protect(1)
    try
        GC.@preserve arguments ccall(:jl_apply_generic, Any, (Any, Ptr{Ptr{Cvoid}}, UInt32), f, page, length(arguments))
    catch problem
        return problem isa ReadOnlyMemoryError
    end
    return false
end

mutable struct Cell
    @atomic content::Any
end
spread(first, rest...) = (first, rest)
vague(@nospecialize(items...)) = length(items)
keyed(x; by=1) = x + by
const Unnormal = Vector{Union{Int,Vector{T}} where T}

const CALLS = [
    (spread, Any[1, "two", 3.0]), (vague, Any[1, "two"]), (string, Any[1, :a, "b"]),
    (Core.kwcall, Any[(by=2,), keyed, 1]), (Cell, Any[1]), (sin, Any["no method"]),
    (Base.Experimental.@opaque((a, b) -> a), Any[1, 2]), (Core.Intrinsics.add_int, Any[1, 2]),
    (tuple, Any[1, "two"]), (Core.svec, Any[1, "two"]), (getfield, Any[Cell(1), :content]),
    (setfield!, Any[Ref{Any}(1), :x, 2]), (modifyfield!, Any[Cell(1), :content, +, 1, :monotonic]),
    (replacefield!, Any[Cell(1), :content, 1, 2, :monotonic]), (isdefined, Any[Cell(1), 1]),
    (Core._apply_iterate, Any[iterate, spread, (1, 2), [3], 1:2]), (Core._expr, Any[:call, 1, 2]),
    (invoke, Any[spread, Tuple{Any,Any}, 1, 2]), (invokelatest, Any[spread, 1, 2]),
    (applicable, Any[spread, 1]), (fieldtype, Any[Pair{Int,Int}, 1]), (isa, Any[1, Int]),
    (Core._svec_ref, Any[Core.svec(1), 1]), (Core._compute_sparams, Any[first(methods(spread)), spread, 1]),
    (Core.memoryrefnew, Any[Memory{Any}(undef, 1)]), (getglobal, Any[Base, :sin]),
    (Core.apply_type, Any[Union, Int, Cell]), (Core.apply_type, Any[Vector, Cell]),
    (Core.apply_type, Any[Tuple, Int, Cell]), (Core.apply_type, Any[Tuple, Unnormal, Cell]),
    (Core.apply_type, Any[Tuple, Union{Cell,Vector{T}} where T, Cell]),
    (Core.apply_type, Any[Pair, Union{Cell,Vector{T}} where T, Cell]),
    (Core.apply_type, Any[Tuple, Type{Union{}}, Cell]), (Core.apply_type, Any[Tuple, Core.TypeofBottom, Cell]),
]

for (f, arguments) in CALLS
    println(f isa Core.OpaqueClosure ? "closure" : nameof(f), " ", writes(f, arguments) ? "writes" : "reads")
end

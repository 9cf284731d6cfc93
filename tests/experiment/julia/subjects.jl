# Functions to lower with passlab and run inside Julia. Each keeps fresh objects across collections
# and returns numbers read from them; `seen` gives -1 for an object that was collected.

mutable struct Box
    id::Int
    next::Any
end
struct Two
    left::Box
    right::Box
end
struct Tagged
    box::Box
    weight::Int
    other::Box
end
mutable struct Wide
    box::Box
    padding::NTuple{300,Int}
    Wide(box) = new(box)
end

const WATCHED = Dict{Ptr{Cvoid},WeakRef}()
const COLLECTIONS = Ref(0)
const OLD = Box(0, nothing)

@noinline function box(id::Int)
    made = Box(id, nothing)
    WATCHED[pointer_from_objref(made)] = WeakRef(made)
    return made
end
@noinline seen(b::Box) = WATCHED[pointer_from_objref(b)].value === b ? b.id : -1
@noinline full() = (COLLECTIONS[] += 1; GC.gc(true); nothing)
@noinline young() = (COLLECTIONS[] += 1; GC.gc(false); nothing)
@noinline two(id::Int) = Two(box(id), box(id + 1))
@noinline tagged(id::Int) = Tagged(box(id), id, box(id + 1))
@noinline seen_two(t::Two) = (young(); 100 * seen(t.left) + seen(t.right))
@noinline seen_tagged(t::Tagged) = (young(); 100 * seen(t.box) + seen(t.other) + t.weight)
@noinline box_or_int(id::Int) = isodd(id) ? box(id) : id
@noinline fail(id::Int) = (young(); id > 0 && throw(box(id)); nothing)
@noinline seen_at(address::Ptr{Cvoid}) = (young(); WATCHED[address].value === nothing ? -1 : 1)
seen_all(boxes...) = (young(); foldl((sum, b) -> 100 * sum + seen(b), boxes; init=0))

# `dynamic` is `seen_all`, and `vague` is `identity`, but the compiler cannot tell.
macro subject(name, body)
    esc(quote
        $name(@nospecialize(dynamic), @nospecialize(vague), n::Int) = $body
        push!(SUBJECTS, $name)
    end)
end
const SUBJECTS = Function[]

@subject across_a_collection (a = box(n); young(); seen(a))
@subject across_full_collections (a = box(n); full(); b = box(2); full(); seen(a) + seen(b))
@subject shared_slot (a = box(1); young(); x = seen(a); b = box(2); young(); x + seen(b))
@subject branch_phi (a = n > 2 ? box(1) : box(2); young(); seen(a))
@subject selected (a = box(1); b = box(2); c = ifelse(n > 2, a, b); young(); seen(c))
@subject previous_iteration begin
    last, total = box(9), 0
    for i in 1:n
        new = box(i)
        young()
        total = 10 * total + seen(last)
        last = new
    end
    total
end
@subject union_return (u = box_or_int(n); young(); u isa Box ? seen(u) : u)
@subject immutable_field (t = vague(two(n))::Two; young(); seen(t.left) + seen(t.right))
@subject overwritten_field begin
    a = box(1)
    a.next = box(2)
    b = (vague(a)::Box).next::Box
    a.next = nothing
    full()
    seen(b)
end
@subject write_barrier (OLD.next = box(n); young(); young(); seen(OLD.next::Box))
@subject small_allocation (r = Ref{Any}(box(n)); vague(r); young(); seen(r[]::Box))
@subject big_allocation (w = Wide(box(n)); vague(w); young(); seen(w.box))
@subject array_elements begin
    boxes = Memory{Any}(undef, n)
    for i in 1:n
        @inbounds boxes[i] = box(i)
        young()
    end
    seen(@inbounds(boxes[1])::Box) + seen(@inbounds(boxes[n])::Box)
end
@subject preserved (a = box(n); GC.@preserve a seen_at(pointer_from_objref(a)))
@subject type_test (a = vague(box(n)); young(); a isa Box ? seen(a) : 0)
@subject used_only_by_handler begin
    a = box(1)
    try
        b = box(2)
        fail(seen(b))
        0
    catch thrown
        young()
        10 * seen(a) + seen(thrown::Box)
    end
end
@subject dynamic_call dynamic(box(1), box(2), box(3))
@subject argument_used_again (a = box(1); x = dynamic(a, box(2))::Int; young(); x + seen(a))
@subject dynamic_calls (a = box(1); b = box(2); dynamic(a, b)::Int + dynamic(b, box(3), a)::Int)
@subject dynamic_loop begin
    a, total = box(1), 0
    for i in 1:n
        total += dynamic(box(i), a, box(i + 1))::Int
    end
    total
end
@subject rewritten_arguments begin
    member = vague(Union{Vector{T},Set{T}} where {T})
    x = vague(Core.apply_type)(Tuple, member, Int)
    young()
    ccall(:jl_value_ptr, Ptr{Cvoid}, (Any,), member) == C_NULL ? 0 : Int(x isa DataType) + 2 * Int(member isa UnionAll)
end
@subject buffers_in_turn seen_two(two(1)) + seen_two(two(3)) + seen_two(two(5))
@subject buffers_at_once (s = two(1); t = two(3); young(); seen_two(s) + seen_two(t) + seen_two(two(5)))
@subject return_roots (s = tagged(1); young(); seen_tagged(s) + seen_tagged(tagged(n)))
@subject buffer_in_loop begin
    kept, total = two(7), 0
    for i in 1:n
        total += seen_two(two(i)) + seen_two(kept)
        kept = two(i + 2)
    end
    total
end
@subject buffers_and_calls (s = two(1); x = dynamic(s.right, box(5))::Int; x + seen_tagged(tagged(2)) + seen_two(two(3)))

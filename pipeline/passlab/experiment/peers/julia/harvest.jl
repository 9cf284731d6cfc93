# Saves one batch of a seeded sample of methods: IR before and after Julia's root placement.
# The order of candidates depends only on the seed, so batches in fresh processes join up.
#
# Usage: harvest.jl FOLDER SEED SKIP COUNT [SCRIPT]
# Writes N.before.ll and N.after.ll for the candidate at position N, and FOLDER/batch.tsv.

module PasslabHarvest

using Dates, LinearAlgebra, Markdown, Printf, Random, Serialization, TOML
include("capture.jl")

const TRACE_START = :_ZN4llvm27timeTraceProfilerInitializeEjNS_9StringRefE
const TRACE_WRITE = :_ZN4llvm22timeTraceProfilerWriteENS_9StringRefES0_
const TRACE_STOP = :_ZN4llvm24timeTraceProfilerCleanupEv

const SHIPPED = IdDict{Module,Bool}(Base => true, Core => true, Base.Compiler => true, Main => false)

function ships_with_julia(m::Module)
    root = Base.moduleroot(m)
    haskey(SHIPPED, root) || (SHIPPED[root] = Base.is_stdlib(Base.PkgId(root)))
    return SHIPPED[root]
end

plain(name) = replace(string(name), r"\s" => " ")

is_julias(method::Method) = ships_with_julia(method.module)
is_users(method::Method, world::UInt) = method.primary_world > world && !is_julias(method)

"One concrete specialisation of each method that `wanted` accepts, in seeded order."
function candidates(wanted, seed::Int)
    found = Tuple{String,Core.MethodInstance}[]
    Base.visit(Core.methodtable) do method
        wanted(method) && isdefined(method, :source) && method.source !== nothing || return
        place = join(
            (plain(method.module) * "." * plain(method.name), basename(plain(method.file)), method.line), "\t")
        for instance in Base.specializations(method)
            Base.isdispatchtuple(instance.specTypes) && push!(found, (place, instance))
        end
    end
    return unique(pair -> pair[2].def, shuffle!(Xoshiro(seed), sort!(found; by=first)))
end

"Calls `work` under LLVM's time tracer, which has no C interface, and saves the trace."
function traced(work, path::String)
    llvm = Libc.Libdl.dlopen(Base.libllvm_path())
    entry(name) = Libc.Libdl.dlsym(llvm, name)
    ccall(entry(TRACE_START), Cvoid, (Cuint, Cstring, Csize_t), 0, "julia", 5)
    try
        return work()
    finally
        status = Ref{Ptr{Cvoid}}()
        ccall(entry(TRACE_WRITE), Cvoid, (Ptr{Ptr{Cvoid}}, Cstring, Csize_t, Cstring, Csize_t),
            status, path, sizeof(path), path, sizeof(path))
        ccall(entry(TRACE_STOP), Cvoid, ())
    end
end

"Microseconds that Julia's pass spent on the function `symbol`, from LLVM's trace."
function pass_microseconds(trace::String, symbol::String)
    event = r"\"dur\":(\d+),\"name\":\"LateLowerGCPass\",\"args\":\{\"detail\":\"(.*?)\"\}"
    for found in eachmatch(event, trace)
        unescape_string(found[2]) == symbol && return found[1]
    end
    return ""
end

function try_capture(instance::Core.MethodInstance, folder::String)
    try
        return traced(() -> capture(instance, joinpath(folder, "dump")), joinpath(folder, "trace"))
    catch problem
        problem isa ErrorException || rethrow()  # Julia declines to compile some instances.
        return nothing
    end
end

function harvest(folder::String, pool, skip::Int, count::Int)
    open(joinpath(folder, "batch.tsv"), "w") do index
        for position in skip+1:length(pool)
            place, instance = pool[position]
            found = try_capture(instance, folder)
            found !== nothing && occursin("@julia.new_gc_frame", found.after) || continue
            write(joinpath(folder, "$position.before.ll"), found.before)
            write(joinpath(folder, "$position.after.ll"), found.after)
            time = pass_microseconds(read(joinpath(folder, "trace"), String), found.symbol)
            println(index, join((position, found.symbol, place, time), "\t"))
            (count -= 1) == 0 && break
        end
    end
end

function main(folder, seed, skip, count, script=nothing)
    world = Base.get_world_counter()
    script === nothing || Base.include(Main, script)
    wanted = script === nothing ? is_julias : method -> is_users(method, world)
    pool = Base.invokelatest(candidates, wanted, parse(Int, seed))
    Base.invokelatest(harvest, folder, pool, parse(Int, skip), parse(Int, count))
end

end

include("entry.jl")(PasslabHarvest.main)

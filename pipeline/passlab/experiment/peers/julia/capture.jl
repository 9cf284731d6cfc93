# Recompiles one method instance and captures its IR on both sides of Julia's root placement.
# The process must run with JULIA_LLVM_ARGS set as in host.py, so that LLVM prints both dumps.

using InteractiveUtils: InteractiveUtils

const BANNER = r"^; \*\*\* IR Dump (Before|After) LateLowerGCPass on (.*) \*\*\*\n"m
const ENTRY = r"^(julia|japi\d)_"

struct Capture
    symbol::String
    before::String
    after::String
end

"Everything that LLVM prints while it optimises `instance`."
function pass_dumps(instance::Core.MethodInstance, scratch::String)
    source = Base.Compiler.typeinf_code(Base.Compiler.NativeInterpreter(), instance, true)
    source isa Core.CodeInfo || return ""
    params = Base.CodegenParams(
        debug_info_kind=Cint(0), debug_info_level=Cint(0), safepoint_on_entry=true, gcstack_arg=true)
    open(scratch, "w") do io
        redirect_stderr(io) do
            InteractiveUtils._dump_function_llvm(instance, source, false, true, false, true, :none, params)
        end
    end
    return read(scratch, String)
end

"The module around the method's own function, before and after the pass, or `nothing`."
function capture(instance::Core.MethodInstance, scratch::String)
    text = pass_dumps(instance, scratch)
    banners = collect(eachmatch(BANNER, text))
    modules = split(text, BANNER)[2:end]
    # The JIT may print its own work first, so the last match is the one that was asked for.
    at = findlast(b -> b[1] == "Before" && occursin(ENTRY, b[2]), banners)
    (at === nothing || at == length(banners)) && return nothing
    return Capture(banners[at][2], modules[at], modules[at+1])
end

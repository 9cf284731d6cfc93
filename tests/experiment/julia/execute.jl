# Runs the subjects as Julia compiled them, then as passlab lowered them, under forced collections.
#
# Usage: execute.jl FOLDER PACKAGE COMMAND...
# Each subject's IR goes to FOLDER/NAME.ll; COMMAND must make FOLDER/final/NAME[.VARIANT].ll from
# them while this process, whose addresses they hold, waits. FOLDER/results gets a line for each:
# the file's stem, Julia's result, ours, and the collections that ours went through.

include(joinpath(ARGS[2], "capture.jl"))
include(joinpath(ARGS[2], "llvm.jl"))
include("subjects.jl")

const ARGUMENTS = Any[seen_all, identity, 3]
const HELPERS = [box, seen, full, young, two, tagged, seen_two, seen_tagged, box_or_int, fail, seen_at]

instance(f) = only(Base.specializations(only(methods(f))))

"Only the JIT can resolve a call to another method, so give it the compiled method's address."
function linked(text)
    for helper in HELPERS
        symbol = Regex("@j_$(nameof(helper))_\\d+(?=\\()")
        address = "inttoptr (i64 $(UInt(instance(helper).cache.specptr)) to ptr)"
        text = replace(text, Regex("^declare .*$(symbol.pattern).*\$", "m") => "")
        text = replace(text, symbol => address)
    end
    return text
end

function run_ours(subject, path, machine)
    text = linked(read(path, String))
    write(path, text)
    compile(machine, path, "$path.o")
    run(`cc -shared $path.o -o $path.so`)
    library = Libc.Libdl.dlopen("$path.so")
    entry = Libc.Libdl.dlsym(library, match(r"^define .*@(jfptr_\w+|japi1_\w+)"m, text)[1])
    return ccall(entry, Any, (Any, Ptr{Any}, UInt32), subject, ARGUMENTS, length(ARGUMENTS))
end

include(joinpath(ARGS[2], "entry.jl"))() do folder, _, command...
    expected = Dict(string(f) => (f, Base.invokelatest(f, ARGUMENTS...)) for f in SUBJECTS)
    for f in SUBJECTS
        write(joinpath(folder, "$f.ll"), capture(instance(f), joinpath(folder, "dump")).before)
    end
    log = joinpath(folder, "log")
    success(pipeline(Cmd(collect(String, command)); stderr=log)) || error(read(log, String))
    machine = target_machine(unsafe_string(Base.JLOptions().cpu_target))
    files = filter(endswith(".ll"), readdir(joinpath(folder, "final")))
    # A subject that lost its roots may corrupt the heap, so it goes last.
    for file in sort(files; by=contains("unrooted"))
        subject, result = expected[first(split(file, "."))]
        before = COLLECTIONS[]
        ours = run_ours(subject, joinpath(folder, "final", file), machine)
        open(joinpath(folder, "results"), "a") do results
            println(results, join((splitext(file)[1], result, ours, COLLECTIONS[] - before), " "))
        end
    end
end

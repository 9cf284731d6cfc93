# Writes to FOLDER/seconds the time that Julia's LLVM takes to read every CORPUS/*.before.ll.
#
# Usage: read_time.jl FOLDER PACKAGE CORPUS

include(joinpath(ARGS[2], "llvm.jl"))

function reading_time(path)
    start = time_ns()
    return with_module(_ -> time_ns() - start, path) / 1e9
end

include(joinpath(ARGS[2], "entry.jl"))() do folder, _, corpus
    paths = filter(endswith(".before.ll"), readdir(corpus; join=true))
    reading_time(first(paths))
    write(joinpath(folder, "seconds"), string(sum(reading_time, paths)))
end

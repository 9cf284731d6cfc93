# Compiles each FOLDER/NAME.ll, and saves what LLVM remarks on its frames as FOLDER/NAME.remarks.
#
# Usage: frames.jl FOLDER CPU, with -pass-remarks-analysis=prologepilog among LLVM's options.

include("llvm.jl")

include("entry.jl")() do folder, cpu
    machine = target_machine(cpu)
    for path in filter(endswith(".ll"), readdir(folder; join=true))
        open(splitext(path)[1] * ".remarks", "w") do remarks
            redirect_stderr(() -> compile(machine, path, joinpath(folder, "object")), remarks)
        end
    end
end

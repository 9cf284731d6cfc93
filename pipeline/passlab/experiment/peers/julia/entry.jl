# Evaluates to a function that runs `main(FOLDER, ARGUMENTS...)` for host.py. Standard error is
# discarded, so a failure's message goes to FOLDER/error.

function (main)
    arguments = splice!(ARGS, eachindex(ARGS))  # A user's script must not see them.
    try
        main(arguments...)
    catch problem
        write(joinpath(arguments[1], "error"), sprint(showerror, problem))
        exit(1)
    end
end

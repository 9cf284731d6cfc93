# Reading IR and generating code with the LLVM inside Julia, through its C interface.

const LIBLLVM = Base.libllvm_path()
const Handle = Ptr{Cvoid}
const OPTIMISED, POSITION_INDEPENDENT, OBJECT_FILE, RETURN_STATUS = 2, 2, 1, 2

"Calls `work` with the module in the file `path`, in a context of its own."
function with_module(work, path::String)
    context = @ccall LIBLLVM.LLVMContextCreate()::Handle
    buffer, parsed, message = Ref{Handle}(), Ref{Handle}(), Ref{Cstring}()
    require(message, path, @ccall LIBLLVM.LLVMCreateMemoryBufferWithContentsOfFile(
        path::Cstring, buffer::Ptr{Handle}, message::Ptr{Cstring})::Cint)
    require(message, path, @ccall LIBLLVM.LLVMParseIRInContext(
        context::Handle, buffer[]::Handle, parsed::Ptr{Handle}, message::Ptr{Cstring})::Cint)
    try
        return work(parsed[])
    finally
        @ccall LIBLLVM.LLVMContextDispose(context::Handle)::Cvoid
    end
end

require(message, path, status) = status == 0 || error(basename(path), ": ", unsafe_string(message[]))

function verify(parsed::Handle, path::String)
    message = Ref{Cstring}()
    require(message, path, @ccall LIBLLVM.LLVMVerifyModule(
        parsed::Handle, RETURN_STATUS::Cint, message::Ptr{Cstring})::Cint)
end

function target_machine(cpu::String)
    triple = Sys.MACHINE
    target, message = Ref{Handle}(), Ref{Cstring}()
    require(message, triple, @ccall LIBLLVM.LLVMGetTargetFromTriple(
        triple::Cstring, target::Ptr{Handle}, message::Ptr{Cstring})::Cint)
    return @ccall LIBLLVM.LLVMCreateTargetMachine(
        target[]::Handle, triple::Cstring, cpu::Cstring, ""::Cstring,
        OPTIMISED::Cint, POSITION_INDEPENDENT::Cint, 0::Cint)::Handle
end

function compile(machine::Handle, path::String, object::String)
    with_module(path) do parsed
        verify(parsed, path)
        message = Ref{Cstring}()
        require(message, path, @ccall LIBLLVM.LLVMTargetMachineEmitToFile(
            machine::Handle, parsed::Handle, object::Cstring, OBJECT_FILE::Cint, message::Ptr{Cstring})::Cint)
    end
end

"A failure in the library. Its `msg` names the cause and the cure."
abstract type AnywaveError <: Exception end

const ERRORS = (
    (C.AW_INVALID, :InvalidError, "An argument is wrong."),
    (C.AW_UNSUPPORTED, :UnsupportedError, "Valid, but not possible with this device or limit."),
    (C.AW_NO_DEVICE, :NoDeviceError, "The device, its driver or its compiler is absent."),
    (C.AW_OUT_OF_MEMORY, :AllocationError, "Memory ran out, even after a garbage collection."),
    (C.AW_DRIVER_ERROR, :DriverError, "The vendor's runtime reported a failure."),
    (C.AW_COMPILE_ERROR, :CompileError, "The message holds the compiler's log."),
    (C.AW_IO_ERROR, :FileError, "A file could not be read or written."),
    (C.AW_NOT_FOUND, :NotFoundError, "There is nothing of that name."),
)

for (_, name, text) in ERRORS
    @eval @doc $text struct $name <: AnywaveError
        msg::String
    end
end

const ERROR_TYPES = Dict(status => getglobal(@__MODULE__, name) for (status, name, _) in ERRORS)

Base.showerror(io::IO, error::AnywaveError)::Nothing = print(io, typeof(error), ": ", error.msg)

# The message is the thread's, so the task must not yield between the call and this.
function check(status::C.aw_status)::Nothing
    status == C.AW_OK && return nothing
    message = unsafe_string(C.aw_last_error())
    throw(get(ERROR_TYPES, status, DriverError)(message))
end

"Makes a call that may allocate. If memory runs out, frees what Julia has dropped and tries again."
function check_with_memory(call::F)::Nothing where {F<:Function}
    status = call()
    if status == C.AW_OUT_OF_MEMORY
        GC.gc()
        status = call()
    end
    return check(status)
end

"What a C function writes through its last parameter."
function obtain(::Type{T}, call::F, arguments::Vararg{Any,N})::T where {T,F<:Function,N}
    result = Ref{T}()
    check(call(arguments..., result))
    return result[]
end

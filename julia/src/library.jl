"The C API as the headers spell it. A descriptor's size and zeros are its keywords' defaults."
module C

using Libdl: dlopen

library::String = ""

"The library that ANYWAVE_LIBRARY names, else the checkout's, else the system's."
function locate()::String
    chosen = get(ENV, "ANYWAVE_LIBRARY", "")
    isempty(chosen) || return abspath(chosen)
    built = normpath(@__DIR__, "..", "..", "build", "libanywave.so")
    return isfile(built) ? built : "libanywave.so.0"
end

function __init__()::Nothing
    global library = locate()
    if isnothing(dlopen(library; throw_error = false))
        error("cannot load $library: run `make`, or set ANYWAVE_LIBRARY to libanywave.so's path")
    end
    return nothing
end

# A call may compute or compile for seconds. From Julia 1.12, other threads collect meanwhile.
macro call(call::Expr)
    return esc(VERSION >= v"1.12" ? :(@ccall gc_safe = true $call) : :(@ccall $call))
end

"The value whose every byte is zero."
function blank(::Type{T})::T where {T}
    bytes = zeros(UInt8, sizeof(T))
    return GC.@preserve bytes unsafe_load(Ptr{T}(pointer(bytes)))
end
(blank(::Type{T})::T) where {T<:Union{Number,Ptr}} = T(0)
(blank(::Type{NTuple{N,T}})::NTuple{N,T}) where {N,T} = ntuple(_ -> blank(T), Val(N))

include("capi.jl")

end

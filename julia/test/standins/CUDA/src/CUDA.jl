"Stands in for the part of CUDA.jl that the extension uses."
module CUDA

const BACKEND = "cuda"
include("../../foreign.jl")

const CuArray = CardArray

struct CuPtr # no Ptr, as in the real package
    value::UInt
end

Base.UInt(pointer::CuPtr) = pointer.value
Base.pointer(a::CuArray) = CuPtr(UInt(a.address))
deviceid(card::Card) = card.ordinal
stream() = (handle = Ptr{Card}(queue().native),)

end

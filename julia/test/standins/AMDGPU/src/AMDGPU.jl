"Stands in for the part of AMDGPU.jl that the extension uses."
module AMDGPU

const BACKEND = "hip"
include("../../foreign.jl")

const ROCArray = CardArray

Base.pointer(a::ROCArray{T}) where {T} = Ptr{T}(a.address)
device_id(card::Card) = card.ordinal + 1
stream() = (stream = Ptr{Card}(queue().native),)

end

"`CuArray`s, on the current task's CUDA stream."
module AnywaveCUDAExt

import Anywave
import CUDA
using CUDA: CuArray

id(a::CuArray)::String = "cuda:$(CUDA.deviceid(CUDA.device(a)))"

Anywave.home(a::CuArray)::String = "a CuArray on $(id(a))"

# Taking the pointer makes CUDA.jl wait for any other stream that last used the array.
Anywave.address(a::CuArray)::Ptr{Cvoid} = Ptr{Cvoid}(UInt(pointer(a)))

function Anywave.with_stream(call::Function, a::CuArray)::Nothing
    if CUDA.device(a) != CUDA.device()
        throw(ArgumentError("the array is on $(id(a)); make that current with CUDA.device!"))
    end
    stream = CUDA.stream()
    return GC.@preserve stream Anywave.with_borrowed_stream(call, id(a), Ptr{Cvoid}(stream.handle))
end

__init__()::Nothing = (push!(Anywave.ARRAY_KINDS, CuArray); nothing)

end

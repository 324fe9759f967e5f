"`ROCArray`s, on the current task's HIP stream."
module AnywaveAMDGPUExt

import AMDGPU
import Anywave
using AMDGPU: ROCArray

# AMDGPU.jl counts devices from 1, and HIP from 0.
id(a::ROCArray)::String = "hip:$(AMDGPU.device_id(AMDGPU.device(a)) - 1)"

Anywave.home(a::ROCArray)::String = "a ROCArray on $(id(a))"

# Taking the pointer makes AMDGPU.jl wait for any other stream that last used the array.
Anywave.address(a::ROCArray)::Ptr{Cvoid} = Ptr{Cvoid}(pointer(a))

function Anywave.with_stream(call::Function, a::ROCArray)::Nothing
    if AMDGPU.device(a) != AMDGPU.device()
        throw(ArgumentError("the array is on $(id(a)); make that current with AMDGPU.device!"))
    end
    stream = AMDGPU.stream()
    return GC.@preserve stream Anywave.with_borrowed_stream(call, id(a), Ptr{Cvoid}(stream.stream))
end

__init__()::Nothing = (push!(Anywave.ARRAY_KINDS, ROCArray); nothing)

end

"""
Convolution, top-k and nearest-neighbour search on NVIDIA GPUs, AMD GPUs and CPUs.

`Anywave.C` has the whole C API.
"""
module Anywave

using LinearAlgebra: Adjoint, Transpose

export Device, DeviceArray, AnywaveError
export convolution, convolution!
export ∇convolution_data, ∇convolution_data!, ∇convolution_weight, ∇convolution_weight!
export topk, knn

include("library.jl")
include("errors.jl")
include("settings.jl")
include("device.jl")
include("array.jl")
include("operands.jl")
include("convolution.jl")
include("search.jl")
include("routing.jl")

end

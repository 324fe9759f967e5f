"The kinds of array that `route_nnlib` covers. Extensions add theirs."
const ARRAY_KINDS = Any[Array, DeviceArray]

"""
    route_nnlib(on = true)

Makes NNlib's `conv`, `∇conv_data` and `∇conv_filter`, and so Flux's `Conv` and `ConvTranspose`,
run on anywave; `false` undoes it. Load NNlib, and CUDA or AMDGPU, first.

This adds methods, so call it at top level: a function that is already running does not see them.
"""
function route_nnlib(on::Bool = true)::Nothing
    extension = Base.get_extension(@__MODULE__, :AnywaveNNlibExt)
    isnothing(extension) && throw(ArgumentError("route_nnlib needs `using NNlib` first"))
    return extension.route(on)
end

"Stands in for NNlib's convolutions. Its own methods compute nothing, and say so with NaNs."
module NNlib

struct DenseConvDims
    options::NamedTuple
end

DenseConvDims(::Tuple, ::Tuple; options...) = DenseConvDims(NamedTuple(options))

padding(cdims) = cdims.options.padding
stride(cdims) = cdims.options.stride
dilation(cdims) = cdims.options.dilation
groupcount(cdims) = cdims.options.groups
flipkernel(cdims) = cdims.options.flipkernel

conv!(y, x, w, cdims; options...) = fill!(y, NaN)
∇conv_data!(dx, dy, w, cdims; options...) = fill!(dx, NaN)
∇conv_filter!(dw, x, dy, cdims; options...) = fill!(dw, NaN)

end

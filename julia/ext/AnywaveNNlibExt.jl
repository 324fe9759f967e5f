"NNlib's convolutions on anywave. Loading this changes nothing: the methods exist only on request."
module AnywaveNNlibExt

import Anywave
import NNlib

# NNlib puts x before dy.
function ∇filter!(dw::A, x::AbstractArray, dy::AbstractArray; options...)::A where {A}
    return Anywave.∇convolution_weight!(dw, dy, x; options...)
end

const ROUTES = (
    :conv! => Anywave.convolution!,
    :∇conv_data! => Anywave.∇convolution_data!,
    :∇conv_filter! => ∇filter!,
)

const METHODS = Method[]
const LOCK = ReentrantLock()

function options(cdims::NNlib.DenseConvDims)::NamedTuple
    return (
        padding = NNlib.padding(cdims),
        stride = NNlib.stride(cdims),
        dilation = NNlib.dilation(cdims),
        groups = NNlib.groupcount(cdims),
        flipped = NNlib.flipkernel(cdims),
    )
end

# With one element type and one rank, a method is more specific than any of NNlib's, so it replaces
# none of them and deleting it brings them back. Keywords for NNlib's own back ends are dropped.
function add_methods(name::Symbol, target::Function, A::Type)::Vector{Method}
    @eval function NNlib.$name(
        out::$A, a::$A, b::$A, cdims::NNlib.DenseConvDims; alpha::Real = 1, beta::Real = 0, _...
    )::$A
        return $target(out, a, b; alpha, beta, options(cdims)...)
    end
    routed, types = getglobal(NNlib, name), (A, A, A, NNlib.DenseConvDims)
    return [
        Base.invokelatest(which, routed, types),
        Base.invokelatest(which, Core.kwcall, (NamedTuple, typeof(routed), types...)),
    ]
end

function route(on::Bool)::Nothing
    @lock LOCK begin
        foreach(Base.delete_method, METHODS)
        empty!(METHODS)
        on || return nothing
        for Kind in Anywave.ARRAY_KINDS, T in (Float16, Float32, Float64), N in 3:5
            for (name, target) in ROUTES
                append!(METHODS, add_methods(name, target, Kind{T,N}))
            end
        end
    end
    return nothing
end

end

const Sizes = Union{Integer,Tuple{Vararg{Integer}},AbstractVector{<:Integer}}

"One number for each spatial axis, in Julia's order, from one number for all or one for each."
function per_axis(name::Symbol, given::Sizes, axes::Int)::Vector{Int}
    given isa Integer && return fill(Int(given), axes)
    if length(given) != axes
        throw(DimensionMismatch("$name is $given, for $axes spatial axes"))
    end
    return collect(Int, given)
end

outermost_first(values::Vector{Int})::NTuple{3,Int64} =
    ntuple(i -> get(values, length(values) + 1 - i, 0), Val(3))

function conv_desc(
    rank::Int;
    padding::Sizes = 0,
    stride::Sizes = 1,
    dilation::Sizes = 1,
    groups::Integer = 1,
    flipped::Bool = false,
    tf32::Bool = false,
    alpha::Real = 1,
    beta::Real = 0,
)::C.aw_conv_desc
    axes = rank - 2
    1 <= axes <= 3 || throw(DimensionMismatch("a convolution's arrays have 3 to 5 axes, not $rank"))
    if !(all(>(0), stride) && all(>(0), dilation) && groups > 0) # C would take a 0 for a 1
        throw(ArgumentError("stride, dilation and groups must be positive"))
    end
    paired = length(padding) == 2axes
    low = per_axis(:padding, paired ? padding[1:2:end] : padding, axes)
    high = paired ? per_axis(:padding, padding[2:2:end], axes) : low
    return C.aw_conv_desc(;
        stride = outermost_first(per_axis(:stride, stride, axes)),
        dilation = outermost_first(per_axis(:dilation, dilation, axes)),
        pad_low = outermost_first(low),
        pad_high = outermost_first(high),
        groups,
        flip_filter = !flipped,
        allow_tf32 = tf32,
        scaled = alpha != 1 || beta != 0,
        alpha,
        beta,
    )
end

function convolve(
    pass::C.aw_conv_pass, x::AbstractArray, w::AbstractArray, y::AbstractArray; options...
)::Nothing
    desc = Ref(conv_desc(ndims(x); options...))
    return queue((stream, operands...) -> C.aw_conv(stream, pass, desc, operands...), (x, w, y))
end

"A new array has nothing for `beta` to scale."
function check_no_beta(options::Base.Pairs)::Nothing
    haskey(options, :beta) && throw(ArgumentError("only the functions that end in ! take beta"))
    return nothing
end

"""
    convolution(x, w; padding = 0, stride = 1, dilation = 1, groups = 1, flipped = false)

Convolves `x`, of size `(W, H, C, N)`, with `w`, of size `(kW, kH, C ÷ groups, K)`, over one to
three spatial axes. The result is an array of `x`'s kind. `Int8` gives `Int32`.

As in NNlib, this is true convolution, and `flipped = true` gives the cross-correlation of PyTorch,
cuDNN and MIOpen. `padding`, `stride` and `dilation` are one number, or one for each axis starting
with W. `padding` may also be `(W low, W high, H low, H high)`. `tf32 = true` lets a GPU round
`Float32` factors to 10 bits.
"""
function convolution(x::AbstractArray{T}, w::AbstractArray; options...)::AbstractArray where {T}
    check_no_beta(options)
    foreach(address, (x, w)) # which refuses an array that has no strides
    desc, y = conv_desc(ndims(x); options...), Ref(C.aw_tensor_desc())
    check(C.aw_conv_output(Ref(desc), Ref(describe(x)), Ref(describe(w)), y))
    shape = y[].shape
    dims = ntuple(i -> Int(shape[ndims(x)+1-i]), ndims(x))
    return convolution!(output(x, T === Int8 ? Int32 : T, dims), x, w; options...)
end

"""
    convolution!(y, x, w; alpha = 1, beta = 0, options...)

Stores `alpha * convolution(x, w; options...) + beta * y` in `y`.
"""
function convolution!(
    y::A, x::AbstractArray, w::AbstractArray; options...
)::A where {A<:AbstractArray}
    convolve(C.AW_CONV_FORWARD, x, w, y; options...)
    return y
end

"""
    ∇convolution_data(dy, x, w; options...)

The gradient of `convolution(x, w; options...)` in `x`, of which only the size is used.
"""
function ∇convolution_data(
    dy::AbstractArray{T}, x::AbstractArray, w::AbstractArray; options...
)::AbstractArray{T} where {T}
    check_no_beta(options)
    return ∇convolution_data!(output(dy, T, size(x)), dy, w; options...)
end

"""
    ∇convolution_data!(dx, dy, w; alpha = 1, beta = 0, options...)
"""
function ∇convolution_data!(
    dx::A, dy::AbstractArray, w::AbstractArray; options...
)::A where {A<:AbstractArray}
    convolve(C.AW_CONV_GRAD_INPUT, dx, w, dy; options...)
    return dx
end

"""
    ∇convolution_weight(dy, x, w; options...)

The gradient of `convolution(x, w; options...)` in `w`, of which only the size is used.
"""
function ∇convolution_weight(
    dy::AbstractArray{T}, x::AbstractArray, w::AbstractArray; options...
)::AbstractArray{T} where {T}
    check_no_beta(options)
    return ∇convolution_weight!(output(dy, T, size(w)), dy, x; options...)
end

"""
    ∇convolution_weight!(dw, dy, x; alpha = 1, beta = 0, options...)
"""
function ∇convolution_weight!(
    dw::A, dy::AbstractArray, x::AbstractArray; options...
)::A where {A<:AbstractArray}
    convolve(C.AW_CONV_GRAD_WEIGHT, x, dw, dy; options...)
    return dw
end

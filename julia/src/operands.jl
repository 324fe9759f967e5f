# Hands arrays to the library where they lie. A kind of array needs methods of `address`, `home`
# and `with_stream`; strided views of it then work too.

const ELEMENT_TYPES = Dict{DataType,C.aw_dtype}(
    Float16 => C.AW_F16,
    Float32 => C.AW_F32,
    Float64 => C.AW_F64,
    Int8 => C.AW_I8,
    Int32 => C.AW_I32,
    Int64 => C.AW_I64,
    UInt8 => C.AW_U8,
)

function element_type(::Type{T})::C.aw_dtype where {T}
    # By name, since it is BFloat16s.jl's or Core's according to the machine.
    T isa DataType && nameof(T) === :BFloat16 && return C.AW_BF16
    return get(() -> throw(ArgumentError("anywave has no element type $T")), ELEMENT_TYPES, T)
end

"The array that owns the memory."
storage(a::AbstractArray)::AbstractArray = parent(a) === a ? a : storage(parent(a))

function not_in_place(a::AbstractArray)::Union{}
    throw(ArgumentError("a $(typeof(a)) is not strided memory that anywave knows; copy it first"))
end

"Of the first element, on the array's own device."
address(a::AbstractArray)::Ptr{Cvoid} = not_in_place(a)
address(a::Array)::Ptr{Cvoid} = pointer(a)
address(a::Union{Adjoint,Transpose,PermutedDimsArray})::Ptr{Cvoid} = address(parent(a))
address(a::Union{Base.ReshapedArray,Base.ReinterpretArray})::Ptr{Cvoid} = address(parent(a))

function address(a::SubArray)::Ptr{Cvoid}
    whole, indices = parent(a), parentindices(a)
    all(index -> index isa Union{Integer,AbstractRange}, indices) || not_in_place(a)
    start = address(whole)
    isempty(a) && return start
    skipped = ((first(index) - 1) * stride(whole, axis) for (axis, index) in enumerate(indices))
    return start + sum(skipped; init = 0) * sizeof(eltype(a))
end

"""
    with_stream(call, array)

Gives `call` the stream for work on such an array.
"""
function with_stream end
with_stream(call::Function, a::DeviceArray)::Nothing = call(device(a).stream)
with_stream(call::Function, ::Array)::Nothing = call(Device("cpu").stream)

"Another package's stream is borrowed for one call, so that it may be finalized at any time."
function with_borrowed_stream(call::Function, id::String, native::Ptr{Cvoid})::Nothing
    handle = obtain(Ptr{C.aw_device}, C.aw_device_open, id)
    stream = obtain(Ptr{C.aw_stream}, C.aw_stream_wrap, handle, native)
    try
        return call(stream)
    finally
        C.aw_stream_destroy(stream)
    end
end

"Arrays can share a call if these are equal."
home(a::AbstractArray)::String = not_in_place(a)
home(::Array)::String = "an Array"
home(a::DeviceArray)::String = "a DeviceArray on $(device(a).id)"

padded(values::Tuple)::NTuple{C.AW_MAX_RANK,Int64} =
    ntuple(i -> get(values, i, 0), Val(C.AW_MAX_RANK))

reversed_axes(a::AbstractArray)::Dims = ntuple(i -> ndims(a) + 1 - i, Val(ndims(a)))

"`order` lists the array's axes as C sees them. Column-major axes, reversed, are row-major ones."
function describe(
    a::AbstractArray{T,N}, order::Dims{N} = reversed_axes(a)
)::C.aw_tensor_desc where {T,N}
    N <= C.AW_MAX_RANK || throw(ArgumentError("an array may have $(C.AW_MAX_RANK) axes, not $N"))
    steps = strides(a)
    return C.aw_tensor_desc(;
        dtype = element_type(T),
        rank = N,
        shape = padded(map(axis -> size(a, axis), order)),
        strides = padded(map(axis -> steps[axis], order)),
    )
end

"""
    queue(operator, arrays[, order])

Calls `operator(stream, descriptors, addresses, count)`, which is how every one-call helper of the
C API ends.
"""
function queue(operator::Function, arrays::Tuple{Vararg{AbstractArray}}, order::Dims...)::Nothing
    homes = map(home ∘ storage, arrays)
    if !allequal(homes)
        throw(ArgumentError("one call cannot mix $(join(unique(homes), " and "))"))
    end
    GC.@preserve arrays with_stream(storage(first(arrays))) do stream
        addresses = Ptr{Cvoid}[address(a) for a in arrays]
        descriptors = C.aw_tensor_desc[describe(a, order...) for a in arrays]
        pointers = [pointer(descriptors, i) for i in eachindex(descriptors)]
        GC.@preserve descriptors check_with_memory() do
            operator(stream, pointers, addresses, length(arrays))
        end
    end
    return nothing
end

"A new array of `a`'s kind, on its device."
function output(a::AbstractArray, ::Type{T}, dims::Dims)::AbstractArray{T} where {T}
    return similar(storage(a), T, dims)
end

"Memory from a device's pool. It is freed in stream order, so queued work may outlive it."
mutable struct Buffer
    const device::Device
    const address::Ptr{Cvoid}
    @atomic freed::Bool
end

# Takes no lock of Julia's and never yields, as a finalizer must not.
function release(buffer::Buffer)::Nothing
    if !(@atomicswap buffer.freed = true)
        C.aw_pool_free(buffer.device.pool, buffer.device.stream, buffer.address)
    end
    return nothing
end

function Buffer(device::Device, bytes::Int)::Buffer
    # To the collector a buffer is a few bytes, so it would let dead ones fill the device.
    if (@atomic device.allocated += bytes) > device.memory ÷ 16
        @atomic device.allocated = 0
        GC.gc(false)
    end
    address = Ref{Ptr{Cvoid}}()
    check_with_memory(() -> C.aw_pool_alloc(device.pool, device.stream, bytes, address))
    return finalizer(release, Buffer(device, address[], false))
end

"""
    DeviceArray(values; device = Device())
    DeviceArray{T}(undef, dims...; device = Device())

A dense array in a device's memory. `Array(a)` waits for it and copies it back. It has `similar`,
`copy`, `copyto!`, `reshape` and strided `view`s, but no arithmetic and no single elements.
"""
struct DeviceArray{T,N} <: DenseArray{T,N}
    buffer::Buffer
    dims::Dims{N}
end

function DeviceArray{T}(
    ::UndefInitializer, dims::Dims{N}; device::Device = Device()
)::DeviceArray{T,N} where {T,N}
    isbitstype(T) || throw(ArgumentError("a DeviceArray cannot hold $T"))
    all(>=(0), dims) || throw(ArgumentError("the size $dims is negative"))
    bytes = foldl(Base.checked_mul, dims; init = sizeof(T))
    return DeviceArray{T,N}(Buffer(device, bytes), dims)
end

function DeviceArray{T}(
    ::UndefInitializer, dims::Integer...; device::Device = Device()
)::DeviceArray{T} where {T}
    return DeviceArray{T}(undef, Int.(dims); device)
end

function DeviceArray(
    values::AbstractArray{T,N}; device::Device = Device()
)::DeviceArray{T,N} where {T,N}
    return copyto!(DeviceArray{T}(undef, size(values); device), convert(Array{T,N}, values))
end

"The device that holds the array."
device(a::DeviceArray)::Device = a.buffer.device

"Frees the array now, with its reshapes and views. Using any of them afterwards is an error."
free!(a::DeviceArray)::Nothing = release(a.buffer)

Base.size(a::DeviceArray)::Dims = a.dims
Base.elsize(A::Type{<:DeviceArray})::Int = sizeof(eltype(A))
Base.dataids(a::DeviceArray)::Tuple{UInt} = (UInt(a.buffer.address),)

function Base.similar(a::DeviceArray, ::Type{T}, dims::Dims{N})::DeviceArray{T,N} where {T,N}
    return DeviceArray{T}(undef, dims; device = device(a))
end

function Base.reshape(a::DeviceArray{T}, dims::Dims{N})::DeviceArray{T,N} where {T,N}
    if prod(dims) != length(a) || any(<(0), dims)
        throw(DimensionMismatch("cannot reshape $(size(a)) to $dims"))
    end
    return DeviceArray{T,N}(a.buffer, dims)
end

no_elements()::Union{} =
    throw(ArgumentError("a DeviceArray has no single elements; copy it with Array(a)"))

Base.getindex(::DeviceArray, ::Int...)::Union{} = no_elements()
Base.setindex!(::DeviceArray, ::Any, ::Int...)::Union{} = no_elements()

# BLAS and the like would take a device's address for the host's.
Base.unsafe_convert(::Type{<:Ptr}, ::DeviceArray)::Union{} = no_elements()
(Base.unsafe_convert(::Type{Ptr{T}}, ::DeviceArray{T})::Union{}) where {T} = no_elements()

function address(a::DeviceArray)::Ptr{Cvoid}
    (@atomic a.buffer.freed) && throw(ArgumentError("the DeviceArray has been freed"))
    return a.buffer.address
end

function transfer!(to::A, from::DenseArray{T}, on::Device)::A where {T,A<:DenseArray{T}}
    length(to) >= length(from) || throw(BoundsError(to, length(from)))
    (isempty(from) || address(to) == address(from)) && return to
    GC.@preserve to from begin
        check(C.aw_copy(on.stream, address(to), address(from), length(from) * sizeof(T)))
        (to isa Array || from isa Array) && synchronize(on)
    end
    return to
end

function Base.copyto!(to::DeviceArray{T}, from::Array{T})::DeviceArray{T} where {T}
    return transfer!(to, from, device(to))
end

function Base.copyto!(to::Array{T}, from::DeviceArray{T})::Array{T} where {T}
    return transfer!(to, from, device(from))
end

function Base.copyto!(to::DeviceArray{T}, from::DeviceArray{T})::DeviceArray{T} where {T}
    device(to) === device(from) || return copyto!(to, Array(from))
    return transfer!(to, from, device(to))
end

function Base.Array{T,N}(a::DeviceArray{T,N})::Array{T,N} where {T,N}
    return copyto!(Array{T,N}(undef, size(a)), a)
end

Base.copy(a::DeviceArray)::DeviceArray = copyto!(similar(a), a)
Base.collect(a::DeviceArray)::Array = Array(a)

# Two buffers that held one address would both free it.
function Base.deepcopy_internal(a::DeviceArray, copies::IdDict)::DeviceArray
    return get!(() -> copy(a), copies, a)
end

Base.show(io::IO, a::DeviceArray)::Nothing = print(io, summary(a), " on ", device(a).id)
Base.show(io::IO, ::MIME"text/plain", a::DeviceArray)::Nothing = show(io, a)

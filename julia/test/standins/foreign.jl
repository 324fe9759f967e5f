# What the stand-ins for CUDA.jl and AMDGPU.jl share: memory and a stream for each task, on a GPU of
# the back end BACKEND. They reach the driver through the C library, and know nothing of Anywave.jl.

LIBRARY::String = ""
__init__() = global LIBRARY = ENV["ANYWAVE_LIBRARY"]

macro aw(name, types, arguments...)
    call = :(ccall(($(QuoteNode(name)), LIBRARY), Cint, $types, $(arguments...)))
    return esc(:(iszero($call) || error($(string(name)))))
end

struct Card
    ordinal::Int
end

devices() = Card.(0:7)
device() = get(task_local_storage(), (BACKEND, :device), Card(0))
device!(card::Card) = task_local_storage((BACKEND, :device), card)

function handle(card)
    result = Ref{Ptr{Cvoid}}()
    @aw aw_device_open (Cstring, Ptr{Ptr{Cvoid}}) "$BACKEND:$(card.ordinal)" result
    return result[]
end

"The current task's stream: the C library's object, and the vendor's."
function queue()
    return get!(task_local_storage(), (BACKEND, device())) do
        ours, native = Ref{Ptr{Cvoid}}(), Ref{Ptr{Cvoid}}()
        @aw aw_stream_create (Ptr{Cvoid}, Ptr{Ptr{Cvoid}}) handle(device()) ours
        @aw aw_stream_native (Ptr{Cvoid}, Ptr{Ptr{Cvoid}}) ours[] native
        (ours = ours[], native = native[])
    end
end

struct CardArray{T,N} <: DenseArray{T,N}
    address::Ptr{Cvoid}
    dims::Dims{N}
    card::Card
end

device(a::CardArray) = a.card
Base.size(a::CardArray) = a.dims
Base.similar(::CardArray, T::Type, dims::Dims) = allocate(T, dims)

function allocate(T, dims)
    memory, bytes = Ref{Ptr{Cvoid}}(), sizeof(T) * prod(dims)
    @aw aw_malloc (Ptr{Cvoid}, Csize_t, Ptr{Ptr{Cvoid}}) handle(device()) bytes memory
    return CardArray{T,length(dims)}(memory[], dims, device())
end

# Waits for the task's stream alone, so work that went to any other has not run.
function transfer(to, from, bytes)
    @aw aw_copy (Ptr{Cvoid}, Ptr{Cvoid}, Ptr{Cvoid}, Csize_t) queue().ours to from bytes
    @aw aw_stream_synchronize (Ptr{Cvoid},) queue().ours
end

function CardArray(values::Array{T}) where {T}
    a = allocate(T, size(values))
    GC.@preserve values transfer(a.address, pointer(values), sizeof(values))
    return a
end

function Base.Array(a::CardArray{T}) where {T}
    values = Array{T}(undef, size(a))
    GC.@preserve values transfer(pointer(values), a.address, sizeof(values))
    return values
end

"""
    Device(id = "")

`"cpu"`, `"cuda:N"` or `"hip:N"`. The default is the one that `ANYWAVE_DEVICE` names, or else the
best present.

A device has one stream, which all tasks share, so work runs in the order of the calls. It and its
pool last as long as the process, which is why finalizers may run in any order.
"""
mutable struct Device
    const handle::Ptr{C.aw_device}
    const stream::Ptr{C.aw_stream}
    const pool::Ptr{C.aw_pool}
    const id::String
    const name::String
    const memory::Int
    @atomic allocated::Int # since the last collection that this device asked for
end

const DEVICES = Dict{Ptr{C.aw_device},Device}()
const DEVICES_LOCK = ReentrantLock()

text(characters::NTuple{N,Cchar} where {N})::String =
    String(collect(UInt8, Iterators.takewhile(!iszero, c % UInt8 for c in characters)))

function start(handle::Ptr{C.aw_device})::Device
    info = Ref(C.aw_device_info())
    check(C.aw_device_describe(handle, info))
    pool = obtain(Ptr{C.aw_pool}, C.aw_device_pool, handle)
    stream = obtain(Ptr{C.aw_stream}, C.aw_stream_create, handle)
    return Device(handle, stream, pool, text(info[].id), text(info[].name), info[].memory_bytes, 0)
end

function Device(id::AbstractString = "")::Device
    handle = obtain(Ptr{C.aw_device}, C.aw_device_open, id)
    return @lock DEVICES_LOCK get!(() -> start(handle), DEVICES, handle)
end

Base.show(io::IO, device::Device)::Nothing = print(io, "Device(", repr(device.id), ")")

"Every device that is present, the CPU first."
function devices()::Vector{Device}
    found = Device[]
    for backend in (C.AW_CPU, C.AW_CUDA, C.AW_HIP)
        count, name = Ref{Int32}(0), unsafe_string(C.aw_backend_name(backend))
        C.aw_device_count(backend, count) # which fails where there are none
        append!(found, (Device("$name:$ordinal") for ordinal in 0:count[]-1))
    end
    return found
end

"Waits for the work on the device's `DeviceArray`s."
synchronize(device::Device)::Nothing = check(C.aw_stream_synchronize(device.stream))

function live_bytes(device)
    info = Ref(Anywave.C.aw_pool_info())
    Anywave.check(Anywave.C.aw_pool_describe(device.pool, info))
    return Int(info[].live_bytes)
end

@noinline litter(device, count, bytes) =
    foreach(_ -> DeviceArray{UInt8}(undef, bytes; device), 1:count)

@testset "$(device.id)" for device in DEVICES
    values = rand(Float32, 3, 4, 5)
    a = DeviceArray(values; device)
    @test Device(device.id) === device === Anywave.device(similar(a, Int8, 2))
    @test Array(a) == collect(a) == values
    @test Array(reshape(a, :, 5)) == reshape(values, :, 5)
    @test Array(DeviceArray(a |> Array |> vec; device)) == vec(values)
    @test Array(copyto!(DeviceArray{Float32}(undef, 3, 4, 5; device = first(DEVICES)), a)) == values
    @test Array(DeviceArray(zeros(Float32, 0, 2); device)) == zeros(0, 2)
    @test repr(a) == repr("text/plain", a) == "3×4×5 DeviceArray{Float32, 3} on $(device.id)"

    @test_throws ArgumentError a[1]
    @test_throws ArgumentError pointer(a)
    @test_throws DimensionMismatch reshape(a, 7, 7)
    @test_throws BoundsError copyto!(zeros(Float32, 2), a)
    @test_throws OverflowError DeviceArray{Float32}(undef, 2^40, 2^40; device)
    @test_throws Anywave.AllocationError DeviceArray{Float32}(undef, 2^50; device)

    copies, flat = (copy(a), deepcopy(a)), vec(a)
    GC.gc()
    before = live_bytes(device)
    Anywave.free!(a)
    Anywave.free!(flat)
    finalize(a.buffer)
    @test live_bytes(device) == before - 256
    @test_throws "has been freed" Array(flat)
    @test all(==(values) ∘ Array, copies)
end

@testset "dropped arrays make room" begin
    device = first(DEVICES)
    GC.gc()
    before = live_bytes(device)
    litter(device, 40, device.memory ÷ 20)
    GC.gc()
    @test live_bytes(device) <= before
end

# CuArray and ROCArray, on each GPU.
import AMDGPU
import CUDA

@testset "$(gpu.id)" for gpu in GPUS
    backend, ordinal = split(gpu.id, ":")
    package, Kind = backend == "cuda" ? (CUDA, CUDA.CuArray) : (AMDGPU, AMDGPU.ROCArray)
    card = collect(package.devices())[parse(Int, ordinal)+1]
    p = problem(Float32, (9, 7, 4, 2), (3, 2, 2, 6); UNEVEN...)
    results = fetch(Threads.@spawn begin # a new task, which has a stream of its own
        package.device!(card)
        x, w, dy = Kind(p.x), Kind(p.w), Kind(p.dy)
        y = convolution(x, w; UNEVEN...)
        dx = ∇convolution_data(dy, x, w; UNEVEN...)
        (; x, w, y, y_values = Array(y), dx_values = Array(dx))
    end)
    @test results.y isa Kind
    @test accurate(results.y_values, p.y)
    @test accurate(results.dx_values, p.dx)
    @test_throws "cannot mix" convolution(results.x, p.w; UNEVEN...)
    if ordinal != "0"
        @test_throws "make that current" convolution!(results.y, results.x, results.w; UNEVEN...)
    end
end

@test !isnothing(Base.get_extension(Anywave, :AnywaveCUDAExt))
@test !isnothing(Base.get_extension(Anywave, :AnywaveAMDGPUExt))

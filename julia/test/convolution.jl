const LAYERS = [
    (Float32, (9, 7, 4, 2), (3, 2, 4, 6), (;)),
    (Float32, (9, 7, 4, 2), (3, 2, 2, 6), UNEVEN),
    (Float16, (8, 8, 8, 2), (3, 3, 8, 16), (padding = 1, flipped = true)),
    (Float64, (20, 3, 2), (4, 3, 5), (padding = (3, 0), stride = 2)),
    (Float32, (5, 4, 6, 2, 1), (2, 3, 1, 2, 3), (padding = [1, 2, 0], dilation = 2)),
]

@testset "NNlib's flip" begin
    x, w = reshape([1.0, 2, 3, 4], :, 1, 1), reshape([1.0, 10], :, 1, 1)
    @test vec(convolution(x, w)) == [12, 23, 34]
    @test vec(convolution(x, w; flipped = true)) == [21, 32, 43]
    @test vec(convolution(Int8.(x), Int8.(w); padding = (1, 0))) == Int32[1, 12, 23, 34]
end

@testset "$name, $T $options" for (T, x_size, w_size, options) in LAYERS, (name, place) in PLACES
    # A simulated GPU takes a second to compile each kernel.
    name in ("Array", "cpu") || haskey(options, :groups) || continue
    p = problem(T, x_size, w_size; options...)
    x, w, dy = place(p.x), place(p.w), place(p.dy)
    y = convolution(x, w; options...)
    @test typeof(y) == typeof(x)
    @test accurate(y, p.y)
    @test accurate(∇convolution_data(dy, x, w; options...), p.dx)
    @test accurate(∇convolution_weight(dy, x, w; options...), p.dw)
end

@testset "$name, in place" for (name, place) in PLACES[1:2]
    p = problem(Float32, (9, 7, 4, 2), (3, 2, 4, 6))
    y, dx, dw = place(copy(p.dy)), place(copy(p.x)), place(copy(p.w))
    x, w, dy = place(p.x), place(p.w), place(p.dy)
    @test convolution!(y, x, w; alpha = 2, beta = -1) === y
    @test accurate(y, 2p.y - p.dy)
    @test accurate(∇convolution_data!(dx, dy, w; alpha = 2, beta = -1), 2p.dx - p.x)
    @test accurate(∇convolution_weight!(dw, dy, x; alpha = 2, beta = -1), 2p.dw - p.w)
end

@testset "$name, views" for (name, place) in PLACES[1:2]
    whole, turned = randn(Float32, 12, 9, 3, 5, 2), randn(Float32, 4, 3, 2, 6)
    cut(a) = view(a, 2:2:12, 9:-1:2, 2, 2:5, :)
    turn(a) = PermutedDimsArray(a, (2, 3, 1, 4))
    expected = reference(cut(whole), turn(turned), zeros).y
    target = place(zeros(Float32, 4, 7, 8, 2))
    convolution!(view(target, :, :, 2:7, :), cut(place(whole)), turn(place(turned)))
    @test accurate(Array(target)[:, :, 2:7, :], expected)
    @test iszero(Array(target)[:, :, [1, 8], :])
end

@testset "no copies" begin
    x, w = randn(Float32, 256, 256, 8, 1), randn(Float32, 3, 3, 8, 8)
    y = convolution(x, w)
    convolution!(y, x, w)
    @test (@allocated convolution!(y, x, w)) < sizeof(x) ÷ 100
end

@testset "mistakes" begin
    x, w = randn(Float32, 9, 7, 4, 2), randn(Float32, 3, 2, 4, 6)
    @test size(convolution(zeros(Float32, 9, 7, 4, 0), w)) == (7, 6, 6, 0)
    @test_throws Anywave.InvalidError convolution(x, w; groups = 2)
    @test_throws Anywave.InvalidError convolution(x, Float64.(w))
    @test_throws Anywave.InvalidError convolution!(copy(x), x, w)
    @test_throws DimensionMismatch convolution(x, w; stride = (1, 1, 1))
    @test_throws ArgumentError convolution(x, w; stride = 0)
    @test_throws ArgumentError convolution(x, w; beta = 1)
    @test_throws "no element type" convolution(complex(x), w)
    @test_throws "cannot mix" convolution(x, DeviceArray(w; device = first(DEVICES)))
    @test_throws "copy it first" convolution(view(x, [1, 2, 4, 8], :, :, :), w)
end

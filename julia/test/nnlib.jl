@test_throws "using NNlib" Anywave.route_nnlib()

import NNlib

layer(flipped) = (
    problem(Float32, (9, 7, 4, 2), (3, 2, 2, 6); flipped, UNEVEN...),
    NNlib.DenseConvDims((9, 7, 4, 2), (3, 2, 2, 6); flipkernel = flipped, UNEVEN...),
)
owners() = [
    parentmodule(which(f, (A, A, A, NNlib.DenseConvDims))) for A in [Array{Float32,4}] for
    f in (NNlib.conv!, NNlib.∇conv_data!, NNlib.∇conv_filter!)
]
counts() = length.(methods.((NNlib.conv!, Core.kwcall)))

@test all(==(NNlib), owners())
unrouted = counts()
Anywave.route_nnlib()
Anywave.route_nnlib() # twice is once
@test all(==(Base.get_extension(Anywave, :AnywaveNNlibExt)), owners())

@testset "$name, flipped = $flipped" for (name, place) in PLACES[1:2], flipped in (false, true)
    p, cdims = layer(flipped)
    x, w, dy = place(p.x), place(p.w), place(p.dy)
    @test accurate(NNlib.conv!(similar(dy), x, w, cdims), p.y)
    @test accurate(NNlib.∇conv_data!(similar(x), dy, w, cdims), p.dx)
    @test accurate(NNlib.∇conv_filter!(similar(w), x, dy, cdims), p.dw)
    @test accurate(NNlib.conv!(copy(dy), x, w, cdims; alpha = 2.0f0, beta = 1.0f0), 2p.y + p.dy)
end

Anywave.route_nnlib(false)
@test all(==(NNlib), owners())
@test counts() == unrouted

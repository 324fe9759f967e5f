"Along the first axis. Julia's order is the library's, since its sort is stable and puts NaN last."
best(x, k; rev) = stack(sortperm(x[:, j]; rev)[1:k] for j in axes(x, 2))
pick(x, indices) = [x[indices[i, j], j] for i in axes(indices, 1), j in axes(indices, 2)]

@testset "$name, topk" for (name, place) in PLACES
    x = Float32.(rand(1:40, 70, 3))
    x[5, 2] = NaN
    for largest in (true, false)
        values, indices = Array.(topk(place(x), 6; largest))
        @test indices == best(x, 6; rev = largest)
        @test isequal(values, pick(x, indices))
    end
    @test Array(topk(place(permutedims(x)), 6; dims = 2)[2]) == best(x, 6; rev = true)'
end

@testset "$name, knn" for (name, place) in PLACES
    base, queries = Float32.(rand(-9:9, 5, 200)), Float32.(rand(-9:9, 5, 4))
    squares = [sum(abs2, base[:, i] - queries[:, j]) for i in 1:200, j in 1:4]
    products = [sum(base[:, i] .* queries[:, j]) for i in 1:200, j in 1:4]
    for (metric, table) in (:l2 => squares, :inner_product => products)
        distances, ids = Array.(knn(place(base), place(queries), 7; metric))
        @test ids == best(table .+ 0.0f0, 7; rev = metric != :l2)
        @test distances == pick(table, ids)
    end
end

@testset "edges" begin
    @test topk(Float16[3, 9, 1], 2) == (Float16[9, 3], [2, 1])
    @test topk(Float32[3, 9, 1], 0) == (Float32[], Int64[])
    @test knn(Float32[1 0; 0 2], Float32[0 5]', 3; metric = :cosine)[2] == [2; 1; -1;;]
    @test knn(UInt8[0 0; 9 9; 3 4]', UInt8[3; 3;;], 2) == ([1; 18;;], [3; 1;;])
    @test_throws ArgumentError topk(Float32[1, 2], 3)
    @test_throws ArgumentError topk(Float32[1, 2], 1; dims = 2)
    @test_throws ArgumentError knn(ones(Float32, 2, 2), ones(Float32, 2, 2), 1; metric = :l1)
    @test_throws Anywave.InvalidError knn(ones(Float32, 2, 2), ones(Float32, 3, 2), 1)
end

"""
    values, indices = topk(x, k; dims = 1, largest = true)

The `k` largest or smallest elements along the axis `dims`, best first, and their indices along it.
Of equal elements the first wins, and NaN ranks above `Inf`. `x` holds `Float32`, `Float16` or
`BFloat16`.
"""
function topk(
    x::AbstractArray{T,N}, k::Integer; dims::Integer = 1, largest::Bool = true
)::Tuple{AbstractArray{T,N},AbstractArray{Int64,N}} where {T,N}
    1 <= dims <= N || throw(ArgumentError("dims is $dims, but x has $N axes"))
    0 <= k <= size(x, dims) || throw(ArgumentError("k is $k, for $(size(x, dims)) elements"))
    shape = Base.setindex(size(x), Int(k), dims)
    values, indices = output(x, T, shape), output(x, Int64, shape)
    desc = Ref(C.aw_topk_desc(; smallest = !largest, first_index = 1))
    order = Dims{N}([filter(!=(dims), N:-1:1); dims])
    queue((x, values, indices), order) do stream, operands...
        C.aw_topk(stream, desc, operands...)
    end
    return values, indices
end

const METRICS = (l2 = C.AW_L2, inner_product = C.AW_INNER_PRODUCT, cosine = C.AW_COSINE)

"""
    distances, ids = knn(base, queries, k; metric = :l2)

For each column of `queries`, the `k` nearest columns of `base`, nearest first. Both results are
`k × size(queries, 2)`. The metric is `:l2` (the squared distance), `:inner_product` or `:cosine`.
Where fewer than `k` columns have a finite distance, the remaining ids are -1.
"""
function knn(
    base::AbstractMatrix, queries::AbstractMatrix, k::Integer; metric::Symbol = :l2
)::Tuple{AbstractMatrix{Float32},AbstractMatrix{Int64}}
    haskey(METRICS, metric) || throw(ArgumentError("metric must be one of $(keys(METRICS))"))
    k >= 0 || throw(ArgumentError("k is $k; it cannot be negative"))
    shape = (Int(k), size(queries, 2))
    distances, ids = output(base, Float32, shape), output(base, Int64, shape)
    desc = Ref(C.aw_knn_desc(; metric = METRICS[metric], first_id = 1))
    queue((base, queries, distances, ids)) do stream, operands...
        C.aw_knn(stream, desc, operands...)
    end
    return distances, ids
end

"The three passes by their definition, in Float64. `make_dy` makes a gradient of a given size."
function reference(
    x, w, make_dy; padding = 0, stride = 1, dilation = 1, groups = 1, flipped = false
)
    @nospecialize
    axes = ndims(x) - 2
    three(values, rest) = Int[i <= axes ? values[min(i, end)] : rest for i in 1:3]
    paired = length(padding) == 2axes
    low, high = (three(paired ? padding[side:2:end] : padding, 0) for side in 1:2)
    five(a) = reshape(convert(Array{Float64}, a), three(size(a), 1)..., size(a)[end-1:end]...)
    steps, gaps = three(stride, 1), three(dilation, 1)
    span = gaps .* (three(size(w), 1) .- 1) .+ 1
    space = (three(size(x), 1) .+ low .+ high .- span) .÷ steps .+ 1
    dy = make_dy((space[1:axes]..., size(w)[end], size(x)[end]))
    y, dx, dw = sums(five(x), five(w), five(dy), low, steps, gaps, groups, flipped)
    return (y = reshape(y, size(dy)), dx = reshape(dx, size(x)), dw = reshape(dw, size(w)), dy)
end

function sums(x, w, dy, low, steps, gaps, groups, flipped)
    y, dx, dw = zero(dy), zero(x), zero(w)
    for out in CartesianIndices(y), tap in CartesianIndices(size(w)[1:4])
        k, n = out[4], out[5]
        channel = (k - 1) ÷ (size(w, 5) ÷ groups) * size(w, 4) + tap[4]
        place = ntuple(3) do i
            offset = flipped ? tap[i] - 1 : size(w, i) - tap[i]
            (out[i] - 1) * steps[i] + offset * gaps[i] - low[i] + 1
        end
        checkbounds(Bool, x, place..., channel, n) || continue
        y[out] += x[place..., channel, n] * w[tap, k]
        dx[place..., channel, n] += dy[out] * w[tap, k]
        dw[tap, k] += dy[out] * x[place..., channel, n]
    end
    return y, dx, dw
end

const EPS = Dict(Float64 => 2.0^-44, Float32 => 2.0^-15, Float16 => 2.0^-10)

"The accuracy promise, with rms(reference) for the scale, which is the tighter of its two."
function accurate(result, expected)
    @nospecialize
    got, wanted = convert(Vector{Float64}, vec(Array(result))), vec(expected)::Vector{Float64}
    scale = sqrt(sum(abs2, wanted) / length(wanted))
    bound = EPS[eltype(result)] .* (abs.(wanted) .+ 4scale)
    return size(result) == size(expected) && all(abs.(got .- wanted) .<= bound)
end

"Random values that are exact in T."
function problem(T, x_size, w_size; options...)
    @nospecialize
    x, w = randn(T, x_size), randn(T, w_size)
    return (; x, w, reference(x, w, dims -> randn(T, dims); options...)...)
end

"Options for x of (9, 7, 4, 2) and w of (3, 2, 2, 6), which differ along every axis and side."
const UNEVEN = (padding = (2, 0, 1, 3), stride = (2, 1), dilation = (1, 3), groups = 2)

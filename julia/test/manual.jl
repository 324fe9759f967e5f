# The manual's examples run, except those that begin with "# Needs".
page = read(joinpath(pkgdir(Anywave), "..", "docs", "julia.md"), String)
example = Module()
for block in eachmatch(r"^```julia\n(?!# Needs)(.*?)^```"ms, page)
    include_string(example, block[1])
end
@test size(example.y) == (30, 30, 16, 8)
@test size(example.ids) == (5, 10)

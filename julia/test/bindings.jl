using Anywave: C
using Libdl: dlopen, dlsym

declared = [name for name in names(C; all = true) if startswith(string(name), "aw_")]
structures = filter(getglobal.(Ref(C), declared)) do kind
    kind isa DataType && isstructtype(kind) && parentmodule(kind) === C
end

@testset "structures are laid out as in C" begin
    claims = String[]
    for kind in structures
        name = nameof(kind)
        push!(claims, "sizeof($name) == $(sizeof(kind))")
        for (i, field) in enumerate(fieldnames(kind))
            push!(claims, "offsetof($name, $field) == $(fieldoffset(kind, i))")
            push!(claims, "sizeof((($name *)0)->$field) == $(sizeof(fieldtype(kind, i)))")
        end
    end
    headers = joinpath(pkgdir(Anywave), "..", "include")
    source = join("#include <anywave/$name>\n" for name in readdir("$headers/anywave"))
    source *= join("_Static_assert($claim, \"\");\n" for claim in claims)
    compiles(text) = success(pipeline(`cc -fsyntax-only -I$headers -xc -`; stdin = IOBuffer(text)))
    @test C.aw_conv_desc in structures
    @test compiles(source)
    @test !compiles(source * "_Static_assert(sizeof(aw_conv_desc) == 1, \"\");")
end

@testset "descriptors begin with their size" begin
    @test C.aw_plan_options().size == sizeof(C.aw_plan_options)
    @test C.aw_plan_options().solver == C_NULL
    @test C.aw_conv_desc(groups = 2).stride == (0, 0, 0)
end

@testset "the library has every function" begin
    functions = [name for name in declared if getglobal(C, name) isa Function]
    library = dlopen(C.library)
    @test :aw_conv in functions
    @test filter(name -> isnothing(dlsym(library, name; throw_error = false)), functions) == []
    @test Anywave.version() == pkgversion(Anywave) == VersionNumber(C.AW_VERSION)
end

@testset "every status has its error" begin
    name(status) = unsafe_string(C.aw_status_name(status))
    statuses = filter(status -> name(status) != name(-1), 1:100)
    @test Set(keys(Anywave.ERROR_TYPES)) == Set(statuses)
    @test_throws Anywave.NoDeviceError Device("cuda:99")
    @test_throws Anywave.InvalidError Device("tpu")
    @test_throws "\"tpu\" is not a device" Device("tpu")
    @test_throws AnywaveError Anywave.set!("find_mode", :slow)
end

@testset "$name, tasks on $(Threads.nthreads()) threads" for (name, place) in PLACES
    problems = [problem(Float32, (9, 7, 4, 2), (3, 2, 2, 6); UNEVEN...) for _ in 1:8]
    tasks = map(enumerate(problems)) do (i, p)
        Threads.@spawn all(1:6) do round
            y = convolution(place(p.x), place(p.w); UNEVEN...)
            round == i && GC.gc(false) # finalizes inputs that queued work has yet to read
            yield()
            message = try
                Device("task$i")
            catch error
                error.msg
            end
            accurate(y, p.y) && occursin("\"task$i\"", message)
        end
    end
    @test all(fetch, tasks)
end

@testset "a process ends with live arrays and queued work" begin
    program = """
    using Anywave
    arrays = [DeviceArray{Float32}(undef, 9, 7, 4, 2; device) for device in Anywave.devices()]
    copies = copy.(arrays)
    """
    errors = IOBuffer()
    command = `$(Base.julia_cmd()) --project=$(pkgdir(Anywave)) -e $program`
    @test success(pipeline(command; stderr = errors))
    @test isempty(take!(errors))
end

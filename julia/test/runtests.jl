# Runs on every device that is present. tools/check-julia adds simulated GPUs.
using Anywave
using Random
using Test

Random.seed!(0)
ENV["ANYWAVE_LIBRARY"] = Anywave.C.library
Anywave.set!("user_db_path", mktempdir())
# Last, so that a real package in the environment takes their place.
push!(LOAD_PATH, joinpath(@__DIR__, "standins"))

const DEVICES = Anywave.devices()
const GPUS = filter(device -> device.id != "cpu", DEVICES)
"Functions that put an Array's values where a test is to run."
const PLACES = ["Array" => identity; [d.id => a -> DeviceArray(a; device = d) for d in DEVICES]]

include("reference.jl")

@testset verbose = true "Anywave on $(join(DEVICES, ", "))" begin
    parts = ["bindings", "array", "convolution", "search", "threads", "foreign", "nnlib", "manual"]
    @testset "$part" for part in (isempty(ARGS) ? parts : ARGS)
        include("$part.jl")
    end
end

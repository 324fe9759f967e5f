# The runtime's benchmarks. Each takes a device, and prints its figures beside the raw driver's.
add_library(bench_library MODULE runtime/library.c)
target_link_libraries(bench_library PRIVATE anywave)

foreach(part pool graph registry)
  add_executable(bench_${part} runtime/${part}.c runtime/bench.c runtime/raw.c)
  target_compile_definitions(bench_${part} PRIVATE _GNU_SOURCE)
  target_link_libraries(bench_${part} PRIVATE anywave ${CMAKE_DL_LIBS} m)
endforeach()
target_sources(bench_pool PRIVATE runtime/traces.c)
add_dependencies(bench_registry bench_library)

# The wait for a first convolution, and for a plan at a new size.
add_executable(bench_first_run first_run.c)
target_link_libraries(bench_first_run PRIVATE anywave)

# Fits a cost model to sweeps. It reaches the library's insides.
find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
add_executable(bench_fit fit/main.c fit/sweep.c)
target_link_libraries(bench_fit PRIVATE anywave_objects PkgConfig::JANSSON)

# The processor's peak, for search.py.
include(CheckCCompilerFlag)
check_c_compiler_flag(-march=native ANYWAVE_HAS_NATIVE)
add_executable(fma_peak fma_peak.c)
target_compile_options(fma_peak PRIVATE -O3 -ffp-contract=fast
                                        $<$<BOOL:${ANYWAVE_HAS_NATIVE}>:-march=native>)
target_link_libraries(fma_peak PRIVATE Threads::Threads)

# The simulator: one library that stands in for libcuda, NVRTC, HIP, hipRTC and comgr.
find_program(SIM_COMPILER NAMES clang++-19 clang++-20 clang++-21 clang++-22 clang++-18)
if(NOT SIM_COMPILER OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  message(STATUS "No GPU simulator: it needs x86-64, and clang 18 or later")
  return()
endif()

file(GLOB standin_sources CONFIGURE_DEPENDS engine/*.c models/*.c standin/*.c)
add_library(standin SHARED ${standin_sources})
set_target_properties(standin PROPERTIES C_VISIBILITY_PRESET default
                                         LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(standin PUBLIC . PRIVATE ${PROJECT_SOURCE_DIR}/src
                                                    ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(
  standin PRIVATE _GNU_SOURCE SIM_COMPILER="${SIM_COMPILER}"
                  SIM_SOURCE_DIR="${CMAKE_CURRENT_SOURCE_DIR}"
                  SIM_CACHE_DIR="${CMAKE_CURRENT_BINARY_DIR}/cache"
                  SIM_LIBRARY="${PROJECT_BINARY_DIR}/libstandin.so")
# Kernels are checked by the sanitizer. The engine reads its guard bytes, and must not be.
target_compile_options(standin PRIVATE -O3 -march=native -fno-strict-aliasing
                                       -fno-semantic-interposition -fno-sanitize=all)
target_link_options(standin PRIVATE LINKER:-Bsymbolic-functions LINKER:-z,nodelete)
target_link_libraries(standin PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)

# For the tests that run under the stand-ins: two devices of each vendor, and both wave sizes.
set(environment SIM_DEVICES=sm_90,sm_80,gfx90a:sramecc+:xnack-,gfx1100 SIM_PROCESSORS=4)
foreach(part CUDA NVRTC CUBLAS CUBLASLT HIP HIPRTC COMGR ROCBLAS HIPBLASLT)
  list(APPEND environment ANYWAVE_${part}_LIBRARY=${PROJECT_BINARY_DIR}/libstandin.so)
endforeach()
set(STAND_IN_ENVIRONMENT ${environment} PARENT_SCOPE)
set(STAND_IN_TARGETS standin PARENT_SCOPE)

foreach(vendor cuda hip)
  anywave_test(abi_${vendor} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-abi ${vendor} ${SIM_COMPILER})
endforeach()
anywave_test(planted_faults COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-planted ${PROJECT_BINARY_DIR}
             LABELS simulator)

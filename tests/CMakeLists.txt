# Each test_NAME.c is a cmocka program that links the library's objects and support/*.c.
# One that holds the words "runs under the stand-ins" is run with the simulator's libraries.
find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources} $<TARGET_OBJECTS:anywave_objects>)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_support PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                               BUILD_DIR="${PROJECT_BINARY_DIR}")
target_link_libraries(test_support PUBLIC anywave_objects PkgConfig::CMOCKA)
foreach(function new aligned resize copy free) # for support/host_memory.c
  target_link_options(test_support INTERFACE LINKER:--wrap=aw_host_${function})
endforeach()

# anywave_test(NAME COMMAND ... [ENVIRONMENT A=B ...] [LABELS ...]) adds a test that sees none of
# the user's databases or settings. Exit status 77 is a skip.
function(anywave_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "COMMAND;ENVIRONMENT;LABELS")
  add_test(NAME ${name} COMMAND ${test_COMMAND})
  set(environment ANYWAVE_USER_DB_PATH=${PROJECT_BINARY_DIR}/test-db/${name}
                  ANYWAVE_SYSTEM_DB_PATH=off ANYWAVE_SETTINGS_FILE=off ${test_ENVIRONMENT})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" LABELS "${test_LABELS}"
                                          SKIP_RETURN_CODE 77 TIMEOUT 900)
endfunction()

foreach(tool check_solvers print_reference)
  add_executable(${tool} ${tool}.c)
  target_link_libraries(${tool} PRIVATE test_support)
endforeach()
foreach(device cpu cuda hip)
  anywave_test(solvers_${device} COMMAND check_solvers --device ${device} --size 5e6)
  anywave_test(operators_${device} COMMAND check_solvers --device ${device} --size 5e6 --operators)
  anywave_test(fused_${device} COMMAND check_solvers --device ${device} --size 1e6 --fused --configs 2)
endforeach()
include(instruction_sets.cmake)

# sim/ sets STAND_IN_ENVIRONMENT (a list of A=B) and STAND_IN_TARGETS in this scope.
if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/sim/CMakeLists.txt)
  add_subdirectory(sim)
endif()

# The harness on a simulated GPU, under AddressSanitizer. Each kernel takes a second to compile, so
# each run checks a few problems, and has its own seed.
function(simulated_solvers name target seed)
  string(REGEX REPLACE "^sm_.*" cuda device ${target})
  string(REGEX REPLACE "^gfx.*" hip device ${device})
  anywave_test(solvers_${target}_${name} LABELS simulator
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/sim/run --build ${PROJECT_BINARY_DIR} --asan --processors 4
            --seed ${seed} ${target} $<TARGET_FILE:check_solvers> --device ${device} --seed ${seed}
            --tight --size 2e6 --configs 1 ${ARGN})
endfunction()

if(STAND_IN_TARGETS)
  set(seed 0)
  foreach(target sm_75 sm_80 gfx90a gfx1030 gfx1100 gfx1201) # one for each kind of matrix unit
    math(EXPR seed "${seed} + 1")
    simulated_solvers(all ${target} ${seed} --count 2)
    simulated_solvers(f16 ${target} ${seed} --count 4 --solver matrix --dtype f16)
  endforeach()
  simulated_solvers(norm gfx90a 1 --operators --count 8 --solver gpu_group_norm --dtype f16)
  simulated_solvers(norm sm_80 2 --operators --count 8 --solver gpu_group_norm --dtype bf16)
  simulated_solvers(elementwise gfx90a 1 --operators --count 40 --solver gpu_elementwise)
  simulated_solvers(topk gfx1100 1 --operators --count 6 --solver gpu_topk --dtype bf16)
  foreach(pair cuda:sm_90 hip:gfx90a)
    string(REPLACE ":" ";" pair ${pair})
    list(POP_FRONT pair device target)
    anywave_test(topk_${target} LABELS simulator ENVIRONMENT ANYWAVE_DEVICE=${device}
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/sim/run --build ${PROJECT_BINARY_DIR} --processors 2
              ${target} $<TARGET_FILE:test_topk> small)
    anywave_test(knn_${target} LABELS simulator ENVIRONMENT ANYWAVE_DEVICE=${device}
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/sim/run --build ${PROJECT_BINARY_DIR} --processors 2
              ${target} $<TARGET_FILE:test_knn> small)
  endforeach()
  simulated_solvers(kmeans gfx1100 1 --operators --count 4 --solver gpu_kmeans)
  simulated_solvers(activate gfx90a 1 --operators --count 40 --solver gpu_activate)
  simulated_solvers(pooling gfx90a 1 --operators --count 40 --solver gpu_pooling --dtype f16)
  simulated_solvers(batch_norm sm_80 2 --operators --count 12 --solver gpu_batch_norm --dtype bf16)
  simulated_solvers(softmax gfx90a 1 --operators --count 20 --solver gpu_softmax)
  simulated_solvers(matmul sm_80 1 --operators --count 2 --solver gpu_matmul --dtype f16)
  foreach(target sm_80 gfx90a gfx1100)
    simulated_solvers(fused ${target} 1 --operators --count 3 --solver gpu_fused --dtype f16)
  endforeach()
  simulated_solvers(attention sm_90 1 --operators --count 3 --solver hopper_attention --dtype f16)
  anywave_test(operator_values_sm_80 LABELS simulator ENVIRONMENT ANYWAVE_DEVICE=cuda
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/sim/run --build ${PROJECT_BINARY_DIR} --processors 4 sm_80
            $<TARGET_FILE:test_operator_values>)
  foreach(run sm_80:cuda gfx90a:hip) # both wave sizes
    string(REPLACE ":" ";" run ${run})
    list(POP_FRONT run target device)
    anywave_test(index_${target} LABELS simulator ENVIRONMENT ANYWAVE_DEVICE=${device}
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/sim/run --build ${PROJECT_BINARY_DIR} --asan --processors 4
              ${target} $<TARGET_FILE:test_index> small)
  endforeach()
  simulated_solvers(f16 gfx950 7 --count 4 --solver matrix --dtype f16) # its MFMA is twice as deep
  simulated_solvers(hopper sm_90 1 --count 8 --solver hopper)
  anywave_test(hopper_paths LABELS simulator ENVIRONMENT SIM_MEMORY_MIB=24
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/sim/run --build ${PROJECT_BINARY_DIR} --processors 2 sm_90
            $<TARGET_FILE:anywave_cli> bench ${CMAKE_CURRENT_SOURCE_DIR}/suites/hopper.txt
            --device cuda -i 1)
  simulated_solvers(fusions gfx90a 3 --fused --count 4 --solver matrix --dtype f16)
  anywave_test(conv_fusion_sm_90 LABELS simulator ENVIRONMENT ANYWAVE_DEVICE=cuda
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/sim/run --build ${PROJECT_BINARY_DIR} --processors 4 sm_90
            $<TARGET_FILE:test_conv_fusion>)
  simulated_solvers(blas sm_80 1 --count 8 --solver blas ENVIRONMENT ANYWAVE_GEMM_BACKEND=blas)
  simulated_solvers(blaslt sm_80 2 --count 8 --solver blas ENVIRONMENT ANYWAVE_GEMM_BACKEND=blaslt)
endif()

file(GLOB test_sources CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS test_sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  file(STRINGS ${source} wants_stand_ins REGEX "runs under the stand-ins")
  if(NOT wants_stand_ins)
    anywave_test(${name} COMMAND ${name})
  elseif(STAND_IN_TARGETS)
    target_link_libraries(${name} PRIVATE ${STAND_IN_TARGETS})
    anywave_test(${name} COMMAND ${name} ENVIRONMENT ${STAND_IN_ENVIRONMENT} LABELS simulator)
  endif()
endforeach()

# A locale with a decimal comma, for test_line. That skips its case where this cannot be made.
if(NOT EXISTS ${CMAKE_CURRENT_BINARY_DIR}/comma)
  execute_process(COMMAND localedef -i de_DE -f ISO-8859-1 ${CMAKE_CURRENT_BINARY_DIR}/comma
                  OUTPUT_QUIET ERROR_QUIET)
endif()

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/runtime/CMakeLists.txt)
  add_subdirectory(runtime)
endif()
add_subdirectory(fuzz)

# Each targets/NAME.c becomes fuzz_NAME. With ANYWAVE_FUZZ, which tools/fuzz sets, that is a libFuzzer
# program; otherwise it replays the files that it is given, as tests/python/test_fuzz.py has it do.
option(ANYWAVE_FUZZ "Link the fuzz targets with libFuzzer" OFF)

file(GLOB command_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cli/*.c
     ${PROJECT_SOURCE_DIR}/cli/files/*.c)
list(FILTER command_sources EXCLUDE REGEX "/main\\.c$")
pkg_check_modules(COMMAND_LIBRARIES REQUIRED IMPORTED_TARGET jansson libpng)

add_library(fuzz_support STATIC entry.c problem.c ${command_sources})
target_include_directories(fuzz_support PUBLIC . ${PROJECT_SOURCE_DIR}/cli
                                               ${PROJECT_SOURCE_DIR}/cli/files)
target_link_libraries(fuzz_support PUBLIC test_support PkgConfig::COMMAND_LIBRARIES)
if(ANYWAVE_FUZZ)
  target_link_options(fuzz_support INTERFACE -fsanitize=fuzzer)
else()
  target_sources(fuzz_support PRIVATE replay.c)
endif()

add_custom_target(fuzz_targets)
file(GLOB targets CONFIGURE_DEPENDS targets/*.c)
foreach(source IN LISTS targets)
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_support)
  add_dependencies(fuzz_targets fuzz_${name})
endforeach()
foreach(name npy vectors)
  target_sources(fuzz_${name} PRIVATE array.c)
  target_link_options(fuzz_${name} PRIVATE LINKER:--wrap=exit,--wrap=mmap)
endforeach()

find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(PNG REQUIRED IMPORTED_TARGET libpng)

# Pictures, latents and vectors. examples/denoise uses these too.
add_library(anywave_files STATIC files/array.c files/fail.c files/latent.c files/npy.c
                                 files/picture.c files/vectors.c)
target_include_directories(anywave_files INTERFACE files)
target_compile_definitions(anywave_files PRIVATE _GNU_SOURCE)
target_link_libraries(anywave_files PUBLIC anywave PRIVATE PkgConfig::PNG m)

file(GLOB cli_sources CONFIGURE_DEPENDS *.c)
add_executable(anywave_cli ${cli_sources})
target_compile_definitions(anywave_cli PRIVATE _GNU_SOURCE)
target_link_libraries(anywave_cli PRIVATE anywave anywave_files PkgConfig::JANSSON m)
set_target_properties(anywave_cli PROPERTIES
  OUTPUT_NAME anywave
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  BUILD_RPATH_USE_ORIGIN ON)

find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

file(GLOB cli_sources CONFIGURE_DEPENDS *.c)
add_executable(anywave_cli ${cli_sources})
target_compile_definitions(anywave_cli PRIVATE _GNU_SOURCE)
target_link_libraries(anywave_cli PRIVATE anywave PkgConfig::JANSSON m)
set_target_properties(anywave_cli PROPERTIES
  OUTPUT_NAME anywave
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  BUILD_RPATH_USE_ORIGIN ON)

# libMIOpen.so.1, on the public API alone.
file(GLOB_RECURSE miopen_sources CONFIGURE_DEPENDS *.c)
add_library(anywave_miopen SHARED ${miopen_sources})
target_include_directories(anywave_miopen PRIVATE .
                           PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_definitions(anywave_miopen PRIVATE _GNU_SOURCE)
target_link_libraries(anywave_miopen PRIVATE anywave Threads::Threads)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(anywave_miopen PRIVATE LINKER:--version-script=${exports} LINKER:--no-undefined
                                           LINKER:-Bsymbolic-functions)
set_target_properties(anywave_miopen PROPERTIES
  OUTPUT_NAME MIOpen
  SOVERSION 1
  LINK_DEPENDS ${exports}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  BUILD_RPATH_USE_ORIGIN ON)

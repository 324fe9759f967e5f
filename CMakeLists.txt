cmake_minimum_required(VERSION 3.20)
project(anywave VERSION 0.1.0 LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
option(ANYWAVE_WERROR "Treat warnings as errors" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
                    $<$<BOOL:${ANYWAVE_WERROR}>:-Werror>)

find_package(Threads REQUIRED)

# GPU kernels travel as source.
file(GLOB_RECURSE kernel_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src
     src/*.cu src/*.cuh src/*_args.h)
list(JOIN kernel_files "|" kernel_list)
list(TRANSFORM kernel_files PREPEND ${PROJECT_SOURCE_DIR}/src/)
add_custom_command(
  OUTPUT embedded.c
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}/src "-DFILES=${kernel_list}"
          -DOUTPUT=embedded.c -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${kernel_files} cmake/embed.cmake
  VERBATIM)

# Tests link these objects to reach the library's insides.
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
add_library(anywave_objects OBJECT ${library_sources} embedded.c)
target_include_directories(anywave_objects PUBLIC include src)
target_compile_definitions(anywave_objects PUBLIC _GNU_SOURCE)
target_link_libraries(anywave_objects PUBLIC Threads::Threads ${CMAKE_DL_LIBS} m)

add_library(anywave SHARED)
target_link_libraries(anywave PRIVATE anywave_objects)
target_include_directories(anywave PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
# Never unloaded, because its worker threads outlive a dlclose.
target_link_options(anywave PRIVATE LINKER:-z,nodelete LINKER:--no-undefined)
set_target_properties(anywave PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

include(cmake/simd.cmake)
include(cmake/sqlite.cmake)
add_subdirectory(cli)
add_subdirectory(compat/miopen)
add_subdirectory(compat/torch)
# A wheel, or a project that embeds this one, wants only the library and the command.
if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT SKBUILD)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(bench)
  add_subdirectory(tests)
endif()
include(cmake/system_db.cmake)
include(cmake/install.cmake)

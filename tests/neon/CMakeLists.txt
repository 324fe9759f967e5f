# The solver harness alone, for tools/check-neon to cross-build.
#
# Arm builds of SQLite and cmocka would need a second architecture in the package manager. The
# harness calls neither while the databases are off, so it takes their headers from the host and
# leaves SQLite's functions unresolved.
cmake_minimum_required(VERSION 3.20)
project(anywave_neon LANGUAGES C)

set(host_headers ${PROJECT_BINARY_DIR}/host-headers)
file(COPY /usr/include/sqlite3.h /usr/include/cmocka.h DESTINATION ${host_headers})
set(SQLite3_INCLUDE_DIR ${host_headers} CACHE PATH "")
set(SQLite3_LIBRARY unused CACHE FILEPATH "")
add_library(SQLite::SQLite3 INTERFACE IMPORTED GLOBAL)
target_include_directories(SQLite::SQLite3 INTERFACE ${host_headers})

add_subdirectory(../.. anywave EXCLUDE_FROM_ALL)

file(GLOB drawing ../support/random_*.c)
add_executable(check_solvers ../check_solvers.c ../support/non_finite.c ${drawing})
target_include_directories(check_solvers PRIVATE ..)
target_link_libraries(check_solvers PRIVATE anywave_objects)
target_link_options(check_solvers PRIVATE -static LINKER:--unresolved-symbols=ignore-all)

# The system database: every kernel that fast mode can choose on some targets, compiled by the
# build into anywave-db/ beside the library.
set(ANYWAVE_DB_TARGETS present CACHE STRING
    "Targets of the system database, such as sm_90;gfx942. present: this machine's GPUs. OFF: none")

if(ANYWAVE_DB_TARGETS AND NOT CMAKE_CROSSCOMPILING)
  list(JOIN ANYWAVE_DB_TARGETS "," targets)
  add_custom_command(
    OUTPUT system_db.stamp
    COMMAND ${CMAKE_COMMAND} -DCLI=$<TARGET_FILE:anywave_cli> -DTARGETS=${targets}
            -P ${PROJECT_SOURCE_DIR}/cmake/fill_system_db.cmake
    DEPENDS anywave_cli anywave cmake/fill_system_db.cmake
    COMMENT "Filling the system database for: ${targets}"
    USES_TERMINAL VERBATIM)
  add_custom_target(system_db ALL DEPENDS system_db.stamp)
endif()

# Run in the build folder. Has CLI compile into anywave-db/ what that lacks for TARGETS.

# Kernels of other sources or targets would be dead weight, so a change of either starts afresh.
file(SHA256 embedded.c sources)
set(contents "${sources} ${TARGETS}")
if(EXISTS system_db.stamp)
  file(READ system_db.stamp previous)
endif()
if(NOT contents STREQUAL previous)
  file(REMOVE_RECURSE anywave-db)
endif()

set(ENV{ANYWAVE_SETTINGS_FILE} off)
execute_process(COMMAND ${CLI} warm --target ${TARGETS} -o anywave-db RESULT_VARIABLE failed)
if(failed AND TARGETS STREQUAL "present")
  message(WARNING "The system database is incomplete, so kernels will be compiled at run time")
elseif(failed)
  message(FATAL_ERROR "Cannot fill the system database for ANYWAVE_DB_TARGETS=${TARGETS}")
endif()

# Unlike a user's database, this one is for everybody.
if(EXISTS anywave-db/anywave.db)
  set(readable OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
  file(CHMOD_RECURSE anywave-db FILE_PERMISSIONS ${readable}
       DIRECTORY_PERMISSIONS ${readable} OWNER_EXECUTE GROUP_EXECUTE WORLD_EXECUTE)
endif()
file(WRITE system_db.stamp "${contents}")

# Builds within anywave's tree, or on its own against an installed anywave.
if(TARGET anywave)
  set(anywave anywave)
else()
  cmake_minimum_required(VERSION 3.20)
  project(anywave_plugin C)
  find_package(anywave REQUIRED)
  set(anywave anywave::anywave)
endif()

add_library(plugin_gate MODULE gate.c)
target_link_libraries(plugin_gate PRIVATE ${anywave} m)
set_target_properties(plugin_gate PROPERTIES OUTPUT_NAME gate)

add_executable(plugin_host host.c)
target_link_libraries(plugin_host PRIVATE ${anywave} ${CMAKE_DL_LIBS} m)
add_dependencies(plugin_host plugin_gate)

add_test(NAME example_plugin COMMAND plugin_host $<TARGET_FILE:plugin_gate>)
set_tests_properties(example_plugin PROPERTIES ENVIRONMENT ANYWAVE_USER_DB_PATH=off)

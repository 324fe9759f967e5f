# The pool, graphs and the registry. A program here takes the devices to test; with none it tests
# the CPU and whatever GPUs there are. Those named *_faults need the stand-ins.
add_library(runtime_rig OBJECT rig.c rig_conv.c rig_host.c
                               ${PROJECT_SOURCE_DIR}/bench/runtime/traces.c)
target_include_directories(runtime_rig PUBLIC ${PROJECT_SOURCE_DIR}/bench/runtime)
target_link_libraries(runtime_rig PUBLIC test_support)

# Plugins find the library's functions in the test program that loads them.
foreach(number 1 2 1000)
  add_library(test_plugin_${number} MODULE plugin.c)
  target_include_directories(test_plugin_${number} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_compile_definitions(test_plugin_${number} PRIVATE PLUGIN=${number})
  list(APPEND plugins test_plugin_${number})
endforeach()

add_custom_target(runtime_tests)
file(GLOB sources CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  if(name MATCHES "_faults$" AND NOT STAND_IN_TARGETS)
    continue()
  endif()
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE runtime_rig test_support)
  set_target_properties(${name} PROPERTIES ENABLE_EXPORTS ON)
  add_dependencies(${name} ${plugins} ${STAND_IN_TARGETS})
  add_dependencies(runtime_tests ${name})
  if(name MATCHES "_faults$")
    target_link_libraries(${name} PRIVATE ${STAND_IN_TARGETS})
  else()
    anywave_test(${name} COMMAND ${name} LABELS runtime)
  endif()
  # Deferred streams run only what is waited for, so a missing wait gives a wrong result.
  if(STAND_IN_TARGETS)
    anywave_test(${name}_simulated COMMAND ${name} cuda hip
                 ENVIRONMENT ${STAND_IN_ENVIRONMENT} SIM_DEFER=1 LABELS runtime simulator)
  endif()
endforeach()

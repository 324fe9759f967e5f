add_executable(example_conv conv.c)
target_link_libraries(example_conv PRIVATE anywave)
set_target_properties(example_conv PROPERTIES OUTPUT_NAME conv)

find_package(PNG)
find_path(JANSSON_INCLUDE_DIR jansson.h)
find_library(JANSSON_LIBRARY jansson)
if(PNG_FOUND AND JANSSON_INCLUDE_DIR AND JANSSON_LIBRARY)
  add_executable(denoise denoise/fail.c denoise/main.c denoise/network.c denoise/picture.c
                         denoise/weights.c)
  target_include_directories(denoise PRIVATE ${JANSSON_INCLUDE_DIR})
  target_link_libraries(denoise PRIVATE anywave PNG::PNG ${JANSSON_LIBRARY} m)
else()
  message(STATUS "Not building examples/denoise, which needs libpng and Jansson")
endif()

add_subdirectory(plugin)
add_custom_target(anywave_examples DEPENDS example_conv plugin_host $<TARGET_NAME_IF_EXISTS:denoise>)

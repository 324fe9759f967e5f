add_executable(example_conv conv.c)
target_link_libraries(example_conv PRIVATE anywave)
set_target_properties(example_conv PROPERTIES OUTPUT_NAME conv)

add_executable(example_miopen miopen.c)
target_link_libraries(example_miopen PRIVATE anywave_miopen)
set_target_properties(example_miopen PROPERTIES OUTPUT_NAME miopen)

add_executable(denoise denoise/main.c denoise/network.c denoise/weights.c)
target_link_libraries(denoise PRIVATE anywave anywave_files m)

add_subdirectory(plugin)
add_custom_target(anywave_examples DEPENDS example_conv example_miopen plugin_host denoise)

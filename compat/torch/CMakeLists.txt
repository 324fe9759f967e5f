# The kernels that anywave.torch registers with PyTorch's dispatcher. Building needs no PyTorch.
file(GLOB torch_sources CONFIGURE_DEPENDS *.c)
add_library(anywave_torch MODULE ${torch_sources})
target_compile_definitions(anywave_torch PRIVATE _GNU_SOURCE)
# PyTorch's exceptions pass through these functions, and must run their cleanups.
target_compile_options(anywave_torch PRIVATE -fexceptions)
target_link_libraries(anywave_torch PRIVATE anywave Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(anywave_torch PRIVATE LINKER:-z,nodelete LINKER:--no-undefined)
set_target_properties(anywave_torch PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  BUILD_RPATH_USE_ORIGIN ON
  INSTALL_RPATH "$ORIGIN")

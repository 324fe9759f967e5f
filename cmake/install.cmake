# What `cmake --install` lays out. The wheel takes the runtime component alone.
include(CMakePackageConfigHelpers)
if(SKBUILD)
  set(CMAKE_INSTALL_LIBDIR lib)
  # A wheel cannot hold symbolic links, so the file itself takes the name that programs ask for.
  get_target_property(soversion anywave SOVERSION)
  set_target_properties(anywave PROPERTIES VERSION ${soversion})
endif()
include(GNUInstallDirs)

# Everything that is installed, without the tests.
add_custom_target(anywave_product DEPENDS anywave anywave_cli anywave_miopen anywave_torch
                                          $<TARGET_NAME_IF_EXISTS:system_db>)

add_library(anywave::anywave ALIAS anywave)
install(TARGETS anywave EXPORT anywave
        LIBRARY COMPONENT runtime NAMELINK_COMPONENT development
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(anywave_cli PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
install(TARGETS anywave_cli COMPONENT runtime)

# anywave.torch loads this from beside the library.
install(TARGETS anywave_torch LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT runtime)

# In folders that no loader or compiler searches, so that a real MIOpen is never shadowed unasked.
set_target_properties(anywave_miopen PROPERTIES INSTALL_RPATH "$ORIGIN/..")
install(TARGETS anywave_miopen
        LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/anywave-miopen COMPONENT miopen)
install(DIRECTORY compat/miopen/include/miopen
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/anywave-miopen COMPONENT miopen)

# The library looks for its system database beside itself.
install(FILES ${PROJECT_BINARY_DIR}/anywave-db/anywave.db
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/anywave-db COMPONENT runtime OPTIONAL)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/anywave)
install(DIRECTORY include/anywave TYPE INCLUDE COMPONENT development)
install(EXPORT anywave NAMESPACE anywave:: FILE anywave-config.cmake
        DESTINATION ${package_folder} COMPONENT development)
write_basic_package_version_file(anywave-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/anywave-config-version.cmake
        DESTINATION ${package_folder} COMPONENT development)

# Paths start from the file's own folder, so that an installation can be moved.
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/anywave.pc.in anywave.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/anywave.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)

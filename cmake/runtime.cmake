# Lazuli::runtime: all that compiled code needs to run. It uses neither LLVM, protobuf nor Abseil. liblazuli links
# it too, so that a process has one thread pool.

file(GLOB LAZULI_RUNTIME_SOURCES CONFIGURE_DEPENDS runtime/core/*.cc)
add_library(lazuli_runtime SHARED ${LAZULI_RUNTIME_SOURCES})
add_library(Lazuli::runtime ALIAS lazuli_runtime)
target_include_directories(lazuli_runtime PUBLIC $<BUILD_INTERFACE:${LAZULI_INCLUDE_DIR}>)
target_include_directories(lazuli_runtime SYSTEM PRIVATE ${PTHREADPOOL_INCLUDE_DIR})
target_link_libraries(lazuli_runtime PRIVATE ${PTHREADPOOL_LIBRARY})
# Its threads outlive a model that dlclose unloads.
target_link_options(lazuli_runtime PRIVATE LINKER:-z,nodelete,-Bsymbolic-functions,--as-needed)
set_target_properties(lazuli_runtime PROPERTIES
  EXPORT_NAME runtime
  VERSION ${PROJECT_VERSION}
  SOVERSION ${LAZULI_SOVERSION})

include(cmake/compile_model.cmake)

# The runtime and the package for find_package(Lazuli), which `cmake --install --component runtime` installs alone.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(LAZULI_PACKAGE_DIR ${CMAKE_INSTALL_LIBDIR}/cmake/Lazuli)
write_basic_package_version_file(LazuliConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS lazuli_runtime EXPORT LazuliRuntimeTargets COMPONENT runtime
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES runtime/model.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/lazuli/runtime COMPONENT runtime)
install(EXPORT LazuliRuntimeTargets NAMESPACE Lazuli:: DESTINATION ${LAZULI_PACKAGE_DIR} COMPONENT runtime)
install(FILES cmake/LazuliConfig.cmake cmake/compile_model.cmake ${PROJECT_BINARY_DIR}/LazuliConfigVersion.cmake
        DESTINATION ${LAZULI_PACKAGE_DIR} COMPONENT runtime)

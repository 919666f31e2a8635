# The command, the library, its headers and the package for find_package(Lazuli). The prefix may be moved.

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(lazuli_cli PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib};$ORIGIN/../lib")
# Debian keeps MLIR outside the loader's own folders.
set_target_properties(lazuli PROPERTIES INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
# Otherwise CMake pads the build's run paths with an empty entry, which stands for the current folder.
set_target_properties(lazuli lazuli_cli PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS lazuli lazuli_cli EXPORT LazuliTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

# lazuli_install_headers(HEADER...): these and the Lazuli headers that they include, and no others.
function(lazuli_install_headers)
  set(pending ${ARGN})
  set(installed)
  while(pending)
    list(POP_FRONT pending header)
    if(header IN_LIST installed)
      continue()
    endif()
    list(APPEND installed ${header})
    file(REAL_PATH ${LAZULI_INCLUDE_DIR}/lazuli/${header} source)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
    cmake_path(GET header PARENT_PATH folder)
    install(FILES ${source} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/lazuli/${folder})
    file(STRINGS ${source} includes REGEX "^#include \"lazuli/")
    list(TRANSFORM includes REPLACE "^#include \"lazuli/([^\"]+)\".*" "\\1")
    list(APPEND pending ${includes})
  endwhile()
endfunction()

file(GLOB public_headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} runtime/*.h ir/*.h ir/library/*.h)
lazuli_install_headers(lazuli.h ${public_headers} compiler/driver/executable.h compiler/passes/optimize.h
                       compiler/stablehlo/reader.h)

install(EXPORT LazuliTargets NAMESPACE Lazuli:: DESTINATION ${LAZULI_PACKAGE_DIR})

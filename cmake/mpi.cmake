# Lazuli::mpi, a library of its own, so that only the programs that ask for it load MPI.

option(LAZULI_BUILD_MPI "Build Lazuli::mpi if MPI is installed" ON)
if(LAZULI_BUILD_MPI)
  find_package(MPI COMPONENTS C)
endif()
if(NOT LAZULI_BUILD_MPI OR NOT MPI_C_FOUND)
  return()
endif()

file(CREATE_LINK ${PROJECT_SOURCE_DIR}/compiler/mpi.h ${LAZULI_INCLUDE_DIR}/lazuli/mpi.h SYMBOLIC)
file(GLOB mpi_sources CONFIGURE_DEPENDS compiler/mpi/*.cc)
add_library(lazuli_mpi SHARED ${mpi_sources})
add_library(Lazuli::mpi ALIAS lazuli_mpi)
target_link_libraries(lazuli_mpi PUBLIC lazuli PRIVATE MPI::MPI_C)
target_compile_definitions(lazuli_mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
set_target_properties(lazuli_mpi PROPERTIES
  EXPORT_NAME mpi
  VERSION ${PROJECT_VERSION}
  SOVERSION ${LAZULI_SOVERSION}
  INSTALL_RPATH "$ORIGIN"
  INSTALL_RPATH_USE_LINK_PATH ON
  BUILD_WITH_INSTALL_RPATH ON)
# A build of just the command can still be installed.
add_dependencies(lazuli_cli lazuli_mpi)

install(TARGETS lazuli_mpi EXPORT LazuliMpiTargets COMPONENT mpi)
install(FILES compiler/mpi.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/lazuli COMPONENT mpi)
install(EXPORT LazuliMpiTargets NAMESPACE Lazuli:: DESTINATION ${LAZULI_PACKAGE_DIR} COMPONENT mpi)

# What find_package(Lazuli) reads. It defines the target Lazuli::lazuli.

include(CMakeFindDependencyMacro)
find_dependency(absl CONFIG)
include(${CMAKE_CURRENT_LIST_DIR}/LazuliTargets.cmake)

# Lazuli::mpi is there only if MPI was when Lazuli was built.
include(${CMAKE_CURRENT_LIST_DIR}/LazuliMpiTargets.cmake OPTIONAL)
if(Lazuli_FIND_REQUIRED_mpi AND NOT TARGET Lazuli::mpi)
  set(Lazuli_FOUND FALSE)
  set(Lazuli_NOT_FOUND_MESSAGE "Lazuli::mpi is not installed. Build Lazuli with libopenmpi-dev present.")
endif()

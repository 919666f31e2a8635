# What find_package(Lazuli) reads. It defines Lazuli::runtime and lazuli_compile_model, and, unless only the runtime
# is installed, Lazuli::lazuli and Lazuli::command.

include(${CMAKE_CURRENT_LIST_DIR}/LazuliRuntimeTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/compile_model.cmake)
if(EXISTS ${CMAKE_CURRENT_LIST_DIR}/LazuliTargets.cmake)
  include(CMakeFindDependencyMacro)
  find_dependency(absl CONFIG)
  include(${CMAKE_CURRENT_LIST_DIR}/LazuliTargets.cmake)
endif()

# Lazuli::mpi is there only if MPI was when Lazuli was built.
include(${CMAKE_CURRENT_LIST_DIR}/LazuliMpiTargets.cmake OPTIONAL)
if(Lazuli_FIND_REQUIRED_mpi AND NOT TARGET Lazuli::mpi)
  set(Lazuli_FOUND FALSE)
  set(Lazuli_NOT_FOUND_MESSAGE "Lazuli::mpi is not installed. Build Lazuli with libopenmpi-dev present.")
endif()

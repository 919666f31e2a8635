# What find_package(Lazuli) reads. It defines Lazuli::runtime and lazuli_compile_model, and, unless only the runtime
# is installed, Lazuli::lazuli and Lazuli::command.

# Debian's /lib is a link, through which the prefix would seem to be /.
file(REAL_PATH ${CMAKE_CURRENT_LIST_DIR} lazuli_package_dir)

include(${lazuli_package_dir}/LazuliRuntimeTargets.cmake)
include(${lazuli_package_dir}/compile_model.cmake)
if(EXISTS ${lazuli_package_dir}/LazuliTargets.cmake)
  include(CMakeFindDependencyMacro)
  find_dependency(absl CONFIG)
  include(${lazuli_package_dir}/LazuliTargets.cmake)
endif()

# Lazuli::mpi is there only if MPI was when Lazuli was built.
include(${lazuli_package_dir}/LazuliMpiTargets.cmake OPTIONAL)
if(Lazuli_FIND_REQUIRED_mpi AND NOT TARGET Lazuli::mpi)
  set(Lazuli_FOUND FALSE)
  set(Lazuli_NOT_FOUND_MESSAGE "Lazuli::mpi is not installed. Install lazuli-mpi, or build with libopenmpi-dev.")
endif()

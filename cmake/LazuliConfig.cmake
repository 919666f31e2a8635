# What find_package(Lazuli) reads. It defines the target Lazuli::lazuli.

include(CMakeFindDependencyMacro)
find_dependency(absl CONFIG)
include(${CMAKE_CURRENT_LIST_DIR}/LazuliTargets.cmake)

# A user's project. check.cmake builds it against an installed Lazuli, and tools/check-package against the Debian
# package and from a git URL.
cmake_minimum_required(VERSION 3.25)
project(LazuliUser C CXX)

if(LAZULI_URL)
  include(FetchContent)
  FetchContent_Declare(lazuli GIT_REPOSITORY ${LAZULI_URL} GIT_TAG ${LAZULI_TAG})
  FetchContent_MakeAvailable(lazuli)
else()
  find_package(Lazuli REQUIRED)
endif()

add_executable(user user.cc)
target_link_libraries(user PRIVATE Lazuli::lazuli)

add_executable(shipped shipped.c)
lazuli_compile_model(shipped scale.mlir)

enable_testing()
add_test(NAME user COMMAND user)
add_test(NAME shipped COMMAND shipped)

if(TARGET Lazuli::mpi)
  add_executable(ranked ranked.cc)
  target_link_libraries(ranked PRIVATE Lazuli::mpi)
endif()

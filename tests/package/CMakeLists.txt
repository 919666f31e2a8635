# A user's project. check.cmake builds it against an installed Lazuli.
cmake_minimum_required(VERSION 3.25)
project(LazuliUser CXX)

find_package(Lazuli REQUIRED)
add_executable(user user.cc)
target_link_libraries(user PRIVATE Lazuli::lazuli)

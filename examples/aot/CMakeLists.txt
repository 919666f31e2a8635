# It builds with Lazuli, or alone against an installed one.
cmake_minimum_required(VERSION 3.25)
project(Quantize C)
if(NOT TARGET Lazuli::runtime)
  find_package(Lazuli REQUIRED)
endif()

add_executable(quantize quantize.c)
lazuli_compile_model(quantize palette.lz)

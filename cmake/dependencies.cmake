# Finds what Lazuli stands on, and names the Debian packages of all that is missing.

set(missing_packages)
macro(lazuli_require found package)
  if(NOT ${found})
    list(APPEND missing_packages ${package})
  endif()
endmacro()

function(lazuli_report_missing_packages)
  if(missing_packages)
    list(JOIN missing_packages " " names)
    message(FATAL_ERROR "Lazuli needs packages that are missing. Run tools/dev build, or:\n  apt-get install ${names}")
  endif()
endfunction()

find_library(PTHREADPOOL_LIBRARY pthreadpool)
find_path(PTHREADPOOL_INCLUDE_DIR pthreadpool.h)
lazuli_require(PTHREADPOOL_LIBRARY libpthreadpool-dev)
if(LAZULI_RUNTIME_ONLY)
  lazuli_report_missing_packages()
  return()
endif()

# LLVM_DIR, LLVM_ROOT or CMAKE_PREFIX_PATH picks another LLVM. MLIR and the tools are then taken from beside it.
find_package(LLVM 22.1 CONFIG QUIET HINTS /usr/lib/llvm-22)
lazuli_require(LLVM_FOUND llvm-22-dev)
# MLIR's package file fails, obscurely, without LLVM or without MLIR's tools.
find_program(MLIR_OPT_PROGRAM NAMES mlir-opt mlir-opt-22 HINTS ${LLVM_TOOLS_BINARY_DIR})
lazuli_require(MLIR_OPT_PROGRAM mlir-22-tools)
if(LLVM_FOUND AND MLIR_OPT_PROGRAM)
  find_package(MLIR CONFIG QUIET HINTS ${LLVM_LIBRARY_DIR}/cmake/mlir)
endif()
lazuli_require(MLIR_FOUND libmlir-22-dev)
find_program(LAZULI_LLD_PROGRAM NAMES ld.lld ld.lld-22 NAMES_PER_DIR HINTS ${LLVM_TOOLS_BINARY_DIR})
lazuli_require(LAZULI_LLD_PROGRAM lld-22)
if(MLIR_FOUND AND NOT (TARGET LLVM AND TARGET MLIR))
  message(FATAL_ERROR "The LLVM in ${LLVM_DIR} lacks libLLVM.so or libMLIR.so. Build it with -DLLVM_LINK_LLVM_DYLIB=ON.")
endif()

find_package(absl CONFIG QUIET)
lazuli_require(absl_FOUND libabsl-dev)
find_package(Protobuf QUIET)
lazuli_require(Protobuf_FOUND libprotobuf-dev)
lazuli_require(Protobuf_PROTOC_EXECUTABLE protobuf-compiler)
find_library(XXHASH_LIBRARY xxhash)
lazuli_require(XXHASH_LIBRARY libxxhash-dev)
find_library(SLEEF_LIBRARY sleef)
lazuli_require(SLEEF_LIBRARY libsleef-dev)
find_package(CLI11 CONFIG QUIET)
lazuli_require(CLI11_FOUND libcli11-dev)
find_package(nlohmann_json CONFIG QUIET)
lazuli_require(nlohmann_json_FOUND nlohmann-json3-dev)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h)
lazuli_require(DLPACK_INCLUDE_DIR libdlpack-dev)

if(LAZULI_BUILD_TESTS)
  # GoogleTest's package file fails in the same way without GoogleMock.
  find_path(GMOCK_INCLUDE_DIR gmock/gmock.h)
  lazuli_require(GMOCK_INCLUDE_DIR libgmock-dev)
  if(GMOCK_INCLUDE_DIR)
    find_package(GTest CONFIG QUIET)
  endif()
  lazuli_require(GTest_FOUND libgtest-dev)
endif()

lazuli_report_missing_packages()

# What the installed headers use.
set(LAZULI_PUBLIC_LIBRARIES absl::status absl::statusor absl::strings absl::str_format absl::inlined_vector
    absl::flat_hash_map absl::flat_hash_set absl::function_ref)

add_library(lazuli_llvm INTERFACE)
target_include_directories(lazuli_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
target_link_libraries(lazuli_llvm INTERFACE MLIR LLVM)

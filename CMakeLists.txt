cmake_minimum_required(VERSION 3.25)
project(Lazuli VERSION 0.1.0 LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
option(LAZULI_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

include(cmake/dependencies.cmake)
include(cmake/rooms.cmake)

lazuli_room(runtime runtime
  PUBLIC absl::status absl::statusor absl::strings absl::str_format absl::inlined_vector absl::flat_hash_map
         absl::flat_hash_set
  PRIVATE ${PTHREADPOOL_LIBRARY})
lazuli_room(ir ir PUBLIC lazuli_runtime PRIVATE ${XXHASH_LIBRARY})
lazuli_room(plan lowering/plan PUBLIC lazuli_ir)
lazuli_room(mlir lowering/mlir PUBLIC lazuli_plan lazuli_llvm)
target_precompile_headers(lazuli_mlir PRIVATE
  <mlir/Dialect/Arith/IR/Arith.h> <mlir/Dialect/Func/IR/FuncOps.h> <mlir/Dialect/LLVMIR/LLVMDialect.h>
  <mlir/Dialect/Math/IR/Math.h> <mlir/Dialect/SCF/IR/SCF.h> <mlir/Dialect/Vector/IR/VectorOps.h>
  <mlir/IR/Builders.h> <mlir/IR/BuiltinOps.h>)
lazuli_room(passes compiler/passes PUBLIC lazuli_ir)
lazuli_room(stablehlo compiler/stablehlo PUBLIC lazuli_ir PRIVATE lazuli_llvm)
lazuli_room(driver compiler/driver PUBLIC lazuli_passes lazuli_stablehlo
  PRIVATE lazuli_plan lazuli_llvm ${XXHASH_LIBRARY} ${CMAKE_DL_LIBS})
# Temporary, until the lowering is whole: functions that do not exist yet fail only when they are called.
file(GLOB emitter CONFIGURE_DEPENDS lowering/mlir/emit*.cc)
if(emitter)
  target_link_libraries(lazuli_driver PRIVATE lazuli_mlir)
else()
  target_link_options(lazuli_driver INTERFACE LINKER:--unresolved-symbols=ignore-in-object-files,-z,lazy)
endif()
lazuli_room(lazy compiler/lazy PUBLIC lazuli_driver)

if(LAZULI_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

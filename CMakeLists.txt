cmake_minimum_required(VERSION 3.25)
project(Lazuli VERSION 0.1.0 LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# Most of a source's compile time goes to the templates that it shares with its neighbours.
option(CMAKE_UNITY_BUILD "Compile the sources of a folder in batches" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 14)
option(LAZULI_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(LAZULI_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})

include(cmake/dependencies.cmake)
include(cmake/rooms.cmake)
include(cmake/protobuf.cmake)

lazuli_room(runtime runtime PUBLIC ${LAZULI_PUBLIC_LIBRARIES} PRIVATE ${PTHREADPOOL_LIBRARY})
lazuli_room(ir ir PUBLIC lazuli_runtime PRIVATE ${XXHASH_LIBRARY})
lazuli_proto(lazuli_ir ir/graph.proto)
lazuli_room(plan lowering/plan PUBLIC lazuli_ir)
lazuli_room(mlir lowering/mlir PUBLIC lazuli_plan lazuli_llvm)
target_precompile_headers(lazuli_mlir PRIVATE
  <mlir/Dialect/Arith/IR/Arith.h> <mlir/Dialect/Func/IR/FuncOps.h> <mlir/Dialect/LLVMIR/LLVMDialect.h>
  <mlir/Dialect/Math/IR/Math.h> <mlir/Dialect/SCF/IR/SCF.h> <mlir/Dialect/Vector/IR/VectorOps.h>
  <mlir/IR/Builders.h> <mlir/IR/BuiltinOps.h>)
lazuli_room(passes compiler/passes PUBLIC lazuli_ir)
lazuli_room(stablehlo compiler/stablehlo PUBLIC lazuli_ir PRIVATE lazuli_llvm)
lazuli_room(driver compiler/driver PUBLIC lazuli_passes lazuli_stablehlo
  PRIVATE lazuli_mlir ${XXHASH_LIBRARY} ${CMAKE_DL_LIBS})
lazuli_proto(lazuli_driver compiler/driver/cache_entry.proto)
lazuli_room(lazy compiler/lazy PUBLIC lazuli_driver PRIVATE nlohmann_json::nlohmann_json)

include(cmake/library.cmake)

file(GLOB cli_sources CONFIGURE_DEPENDS tools/cli/*.cc)
add_executable(lazuli_cli ${cli_sources})
set_target_properties(lazuli_cli PROPERTIES OUTPUT_NAME lazuli)
target_compile_definitions(lazuli_cli PRIVATE LAZULI_VERSION="${PROJECT_VERSION}")
target_link_libraries(lazuli_cli PRIVATE lazuli CLI11::CLI11 nlohmann_json::nlohmann_json)
# Parsing flags needs no speed, and optimizing CLI11 takes long.
set_source_files_properties(tools/cli/main.cc PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(tools/cli/machine_limits.cc PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=fast")

include(cmake/install.cmake)
include(cmake/mpi.cmake)

if(LAZULI_BUILD_EXAMPLES)
  file(GLOB examples CONFIGURE_DEPENDS examples/*.cc)
  foreach(source ${examples})
    cmake_path(GET source STEM name)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE Lazuli::lazuli)
  endforeach()
  add_subdirectory(examples/wave)
endif()

if(LAZULI_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
add_library(lazuli_test_support STATIC ${support_sources})
target_compile_options(lazuli_test_support PRIVATE -O0)
target_link_libraries(lazuli_test_support PUBLIC lazuli_ir GTest::gmock)
target_precompile_headers(lazuli_test_support PRIVATE ${LAZULI_COMMON_HEADERS})

# lazuli_tests(NAME FOLDER LIBRARY...): one program from all the sources of a folder.
function(lazuli_tests name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_executable(${name}_tests ${sources})
  # The tests' time goes to the code under test; unoptimized, they build twice as fast.
  target_compile_options(${name}_tests PRIVATE -O0)
  target_include_directories(${name}_tests PRIVATE ${LAZULI_INCLUDE_DIR})
  target_link_libraries(${name}_tests PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  target_precompile_headers(${name}_tests PRIVATE ${LAZULI_COMMON_HEADERS} <gmock/gmock.h> <gtest/gtest.h>)
  add_test(NAME ${name} COMMAND ${name}_tests --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT LAZULI_CACHE_DIR=${PROJECT_BINARY_DIR}/tests/cache)
endfunction()

lazuli_tests(runtime runtime lazuli_arrays)
lazuli_tests(ir ir lazuli_ir lazuli_test_support)
target_compile_definitions(ir_tests PRIVATE LAZULI_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
lazuli_tests(plan lowering/plan lazuli_driver lazuli_plan lazuli_test_support)
lazuli_tests(mlir lowering/mlir lazuli_driver lazuli_mlir lazuli_test_support)
foreach(target plan_tests mlir_tests)
  target_compile_options(${target} PRIVATE ${LAZULI_UNCHECKED_CALLS})
endforeach()
lazuli_tests(passes compiler/passes lazuli_passes lazuli_test_support)
lazuli_tests(stablehlo compiler/stablehlo lazuli_stablehlo lazuli_test_support)
lazuli_tests(driver compiler/driver lazuli_driver lazuli_test_support)
lazuli_tests(lazy compiler/lazy lazuli_lazy lazuli_test_support)
lazuli_tests(gradients compiler/lazy/gradients lazuli_lazy)

# They take minutes and 5 GB, so ctest runs them only with `-C long`.
file(GLOB endurance_sources CONFIGURE_DEPENDS endurance/*.cc)
add_executable(endurance_tests ${endurance_sources})
target_compile_options(endurance_tests PRIVATE -O0)
target_link_libraries(endurance_tests PRIVATE lazuli_lazy GTest::gmock GTest::gtest_main)
add_test(NAME endurance COMMAND endurance_tests CONFIGURATIONS long)
set_tests_properties(endurance PROPERTIES ENVIRONMENT LAZULI_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)

lazuli_tests(tools tools lazuli_test_support nlohmann_json::nlohmann_json)
add_dependencies(tools_tests lazuli_cli)
target_compile_definitions(tools_tests PRIVATE
  LAZULI_COMMAND="$<TARGET_FILE:lazuli_cli>" MLIR_OPT_COMMAND="${MLIR_OPT_PROGRAM}"
  LAZULI_C_COMPILER="${CMAKE_C_COMPILER}" LAZULI_SANITIZER_FLAG="${LAZULI_SANITIZER_FLAG}"
  LAZULI_LIBRARY_DIR="$<TARGET_FILE_DIR:lazuli_runtime>")

add_subdirectory(aot)
add_subdirectory(docs)
add_subdirectory(fuzz)

# lazuli_two_rank_test(NAME TARGET ARGUMENT...): runs a program twice over loopback, on any number of cores and as
# any user.
function(lazuli_two_rank_test name target)
  add_test(NAME ${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 $<TARGET_FILE:${target}> ${ARGN})
  set(environment LAZULI_CACHE_DIR=${PROJECT_BINARY_DIR}/tests/cache
      OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
      OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo
      OMPI_MCA_oob_tcp_if_include=lo)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" PROCESSORS 2 TIMEOUT 120)
endfunction()

if(TARGET lazuli_mpi)
  add_subdirectory(compiler/mpi)
endif()
add_subdirectory(examples)

add_test(NAME runtime_links_no_llvm COMMAND ldd $<TARGET_FILE:runtime_tests>)
set_tests_properties(runtime_links_no_llvm PROPERTIES FAIL_REGULAR_EXPRESSION "lib(LLVM|MLIR|protobuf)")

# A user's project does not link the sanitizers, and a sanitized benchmark times nothing of use.
if(LAZULI_SANITIZE)
  return()
endif()

add_test(NAME package COMMAND ${CMAKE_COMMAND} -DBUILD_DIR=${PROJECT_BINARY_DIR} -DGENERATOR=${CMAKE_GENERATOR}
         -P ${CMAKE_CURRENT_SOURCE_DIR}/package/check.cmake)
set_tests_properties(package PROPERTIES ENVIRONMENT LAZULI_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)

add_executable(overhead_benchmark benchmarks/overhead.cc)
target_link_libraries(overhead_benchmark PRIVATE Lazuli::lazuli)
foreach(name loops ops)
  add_executable(${name}_benchmark benchmarks/host/time_${name}.cc)
  target_link_libraries(${name}_benchmark PRIVATE Lazuli::lazuli)
endforeach()
add_executable(message_passing_benchmark benchmarks/message_passing/time_lazuli.cc)
target_link_libraries(message_passing_benchmark PRIVATE Lazuli::lazuli)
add_executable(long_graphs_benchmark benchmarks/long_graphs.cc)
target_link_libraries(long_graphs_benchmark PRIVATE Lazuli::lazuli)

add_executable(aot_tests model_test.cc)
target_compile_options(aot_tests PRIVATE -O0)
target_link_libraries(aot_tests PRIVATE GTest::gmock GTest::gtest_main)
foreach(model lookup ranks rotate)
  lazuli_compile_model(aot_tests models/${model}.lz)
endforeach()
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  lazuli_compile_model(aot_tests models/lookup.lz NAME newest CPU avx512)
else()
  lazuli_compile_model(aot_tests models/lookup.lz NAME newest)
endif()
add_test(NAME aot COMMAND aot_tests --gtest_brief=1)

# Sanitized code is large, and the cross build has no sanitizers.
if(LAZULI_SANITIZE)
  return()
endif()

add_test(NAME runtime_is_small
         COMMAND ${CMAKE_COMMAND} -DLIBRARY=$<TARGET_FILE:lazuli_runtime> -DPROGRAM=$<TARGET_FILE:aot_tests>
                 -DSTRIP=${CMAKE_STRIP} -P ${CMAKE_CURRENT_SOURCE_DIR}/check_runtime.cmake)

# The first test builds what the second runs.
set(cross_folder ${CMAKE_CURRENT_BINARY_DIR}/aarch64)
add_test(NAME aarch64_build
         COMMAND ${CMAKE_COMMAND} -DSOURCE_DIR=${PROJECT_SOURCE_DIR} -DWORK=${cross_folder} -DGENERATOR=${CMAKE_GENERATOR}
                 -DLAZULI_COMMAND=$<TARGET_FILE:lazuli_cli> -DLLVM_TOOLS=${LLVM_TOOLS_BINARY_DIR}
                 -DPTHREADPOOL_HEADER=${PTHREADPOOL_INCLUDE_DIR}/pthreadpool.h
                 -P ${CMAKE_CURRENT_SOURCE_DIR}/aarch64/build.cmake)
set_tests_properties(aarch64_build PROPERTIES FIXTURES_SETUP aarch64 SKIP_REGULAR_EXPRESSION "Skipped:")
add_test(NAME aarch64 COMMAND tools_tests --gtest_brief=1 --gtest_filter=*Aarch64*)
set_tests_properties(aarch64 PROPERTIES FIXTURES_REQUIRED aarch64 ENVIRONMENT LAZULI_TEST_AARCH64=${cross_folder})

add_library(lazuli_fuzzed_readers STATIC edits.cc graph_properties.cc graph_readers.cc tensor_readers.cc)
target_compile_options(lazuli_fuzzed_readers PRIVATE -O0)
target_compile_definitions(lazuli_fuzzed_readers PRIVATE LAZULI_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(lazuli_fuzzed_readers PUBLIC lazuli_lazy lazuli_test_support PRIVATE ${XXHASH_LIBRARY})

add_executable(fuzz_tests readers_test.cc)
target_compile_options(fuzz_tests PRIVATE -O0)
target_link_libraries(fuzz_tests PRIVATE lazuli_fuzzed_readers GTest::gtest_main)
add_test(NAME fuzz_seeds COMMAND fuzz_tests --gtest_brief=1)

# Other builds have no libFuzzer, and only compile this.
if(LAZULI_SANITIZE STREQUAL "address")
  add_executable(lazuli_fuzzer fuzzer.cc)
  target_link_options(lazuli_fuzzer PRIVATE -fsanitize=fuzzer)
else()
  add_library(lazuli_fuzzer OBJECT fuzzer.cc)
endif()
target_compile_options(lazuli_fuzzer PRIVATE -O0)
target_link_libraries(lazuli_fuzzer PRIVATE lazuli_fuzzed_readers)

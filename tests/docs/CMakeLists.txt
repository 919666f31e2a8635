file(GLOB pages CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
list(TRANSFORM pages PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE page_paths)
set(samples ${CMAKE_CURRENT_BINARY_DIR}/samples.cc)
add_custom_command(
  OUTPUT ${samples}
  COMMAND ${CMAKE_COMMAND} -DSOURCE_DIR=${PROJECT_SOURCE_DIR} "-DPAGES=${pages}" -DOUTPUT=${samples}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/extract_samples.cmake
  DEPENDS extract_samples.cmake ${page_paths}
  VERBATIM)

add_executable(docs_tests ${samples})
set_target_properties(docs_tests PROPERTIES UNITY_BUILD OFF)
target_compile_options(docs_tests PRIVATE -O0 -Wno-unused)
target_link_libraries(docs_tests PRIVATE Lazuli::lazuli GTest::gtest_main)
add_test(NAME docs COMMAND docs_tests --gtest_brief=1)
set_tests_properties(docs PROPERTIES ENVIRONMENT LAZULI_CACHE_DIR=${PROJECT_BINARY_DIR}/tests/cache)

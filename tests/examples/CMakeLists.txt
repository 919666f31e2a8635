set(cache LAZULI_CACHE_DIR=${PROJECT_BINARY_DIR}/tests/cache)

if(TARGET wave)
  add_test(NAME wave_example COMMAND ${CMAKE_COMMAND} -DWAVE=$<TARGET_FILE:wave> -P ${CMAKE_CURRENT_SOURCE_DIR}/wave.cmake)
  set_tests_properties(wave_example PROPERTIES ENVIRONMENT ${cache})
endif()

if(TARGET quantize)
  include(../aot/quantize_output.cmake)
  add_test(NAME aot_example COMMAND quantize 1)
  set_tests_properties(aot_example PROPERTIES PASS_REGULAR_EXPRESSION "${quantize_output}")
endif()

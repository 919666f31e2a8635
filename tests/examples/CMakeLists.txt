set(cache LAZULI_CACHE_DIR=${PROJECT_BINARY_DIR}/tests/cache)

if(TARGET wave)
  add_test(NAME wave_example COMMAND ${CMAKE_COMMAND} -DWAVE=$<TARGET_FILE:wave> -P ${CMAKE_CURRENT_SOURCE_DIR}/wave.cmake)
  set_tests_properties(wave_example PROPERTIES ENVIRONMENT ${cache})
endif()

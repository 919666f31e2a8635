file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
add_executable(mpi_tests ${sources})
target_compile_options(mpi_tests PRIVATE -O0)
target_include_directories(mpi_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(mpi_tests PRIVATE Lazuli::mpi GTest::gmock GTest::gtest_main)
lazuli_two_rank_test(mpi mpi_tests --gtest_brief=1)

add_executable(mpi_early_exit early_exit.cc)
target_compile_options(mpi_early_exit PRIVATE -O0)
target_link_libraries(mpi_early_exit PRIVATE Lazuli::mpi)
lazuli_two_rank_test(mpi_early_exit mpi_early_exit)

add_test(NAME library_links_no_mpi COMMAND ldd $<TARGET_FILE:lazuli>)
set_tests_properties(library_links_no_mpi PROPERTIES FAIL_REGULAR_EXPRESSION libmpi)

add_executable(gat train.cc)
target_link_libraries(gat PRIVATE Lazuli::lazuli)

if(TARGET Lazuli::mpi)
  add_executable(gat_mpi train_mpi.cc)
  target_link_libraries(gat_mpi PRIVATE Lazuli::mpi)
endif()

# LIBRARY, the runtime, has at most 300 KB when stripped, and PROGRAM, which links it, loads no compiler.

execute_process(COMMAND ${STRIP} -o stripped_runtime.so ${LIBRARY} COMMAND_ERROR_IS_FATAL ANY)
file(SIZE ${CMAKE_CURRENT_BINARY_DIR}/stripped_runtime.so bytes)
if(bytes GREATER 300000)
  message(FATAL_ERROR "the runtime has ${bytes} bytes")
endif()

execute_process(COMMAND ldd ${PROGRAM} OUTPUT_VARIABLE libraries COMMAND_ERROR_IS_FATAL ANY)
if(libraries MATCHES "lib(LLVM|MLIR|protobuf|absl|lazuli\\.)" OR NOT libraries MATCHES "liblazuli_runtime")
  message(FATAL_ERROR "${PROGRAM} loads:\n${libraries}")
endif()

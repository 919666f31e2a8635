# Does what docs/aot.md tells a user to: builds the runtime alone for AArch64, and the C example against it, which
# then runs under qemu. It leaves run_model and a link to qemu in WORK, for the tests of random graphs.

set(sysroot /usr/aarch64-linux-gnu)
file(REMOVE_RECURSE ${WORK})
find_program(qemu qemu-aarch64)
find_program(clang clang PATHS ${LLVM_TOOLS} NO_DEFAULT_PATH)
if(NOT qemu OR NOT clang OR NOT EXISTS ${sysroot}/include/c++)
  message("Skipped: it needs the packages qemu-user, clang-22 and libstdc++-12-dev-arm64-cross")
  return()
endif()

function(run)
  execute_process(COMMAND ${ARGN} OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# Whatever these hold is meant for this machine.
foreach(variable CFLAGS CXXFLAGS LDFLAGS)
  unset(ENV{${variable}})
endforeach()
set(compile ${clang} --target=aarch64-linux-gnu -fuse-ld=lld -I${WORK}/include)
file(COPY ${PTHREADPOOL_HEADER} DESTINATION ${WORK}/include)
file(MAKE_DIRECTORY ${WORK}/lib)
run(${compile} -shared -fPIC ${CMAKE_CURRENT_LIST_DIR}/pthreadpool.c -Wl,-soname,libpthreadpool.so
    -o ${WORK}/lib/libpthreadpool.so)
run(${compile} -shared -fPIC ${CMAKE_CURRENT_LIST_DIR}/sleef.c -lm -o ${WORK}/lib/libsleef.so.3)

set(toolchain -G ${GENERATOR} --toolchain ${CMAKE_CURRENT_LIST_DIR}/toolchain.cmake -DCMAKE_C_COMPILER=${clang}
    -DCMAKE_PREFIX_PATH=${WORK})
run(${CMAKE_COMMAND} -S ${SOURCE_DIR} -B ${WORK}/runtime ${toolchain} -DCMAKE_CXX_COMPILER=${clang}++
    -DLAZULI_RUNTIME_ONLY=ON -DCMAKE_BUILD_TYPE=None)
run(${CMAKE_COMMAND} --build ${WORK}/runtime)
run(${CMAKE_COMMAND} --install ${WORK}/runtime --prefix ${WORK})
run(${CMAKE_COMMAND} -S ${SOURCE_DIR}/examples/aot -B ${WORK}/example ${toolchain} -DLAZULI_COMMAND=${LAZULI_COMMAND})
run(${CMAKE_COMMAND} --build ${WORK}/example)

execute_process(COMMAND ${qemu} -L ${sysroot} -E LD_LIBRARY_PATH=${WORK}/lib ${WORK}/example/quantize 1
                OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
include(${SOURCE_DIR}/tests/aot/quantize_output.cmake)
if(NOT output MATCHES "${quantize_output}")
  message(FATAL_ERROR "the example printed:\n${output}")
endif()

run(${compile} ${CMAKE_CURRENT_LIST_DIR}/run_model.c -L${WORK}/lib -llazuli_runtime -o ${WORK}/run_model)
file(CREATE_LINK ${qemu} ${WORK}/qemu SYMBOLIC)

# Installs the build in BUILD_DIR, moves the prefix, and uses it as a user would, with the default compiler.

function(run)
  execute_process(COMMAND ${ARGN} OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
endfunction()

set(work ${BUILD_DIR}/tests/package)
file(REMOVE_RECURSE ${work})
run(${CMAKE_COMMAND} --install ${BUILD_DIR} --prefix ${work}/first)
file(RENAME ${work}/first ${work}/moved)

file(GLOB_RECURSE headers ${work}/moved/include/*.h)
foreach(header ${headers})
  file(STRINGS ${header} private_includes REGEX "^#include .(llvm|mlir|google|generated)/")
  if(private_includes)
    message(FATAL_ERROR "${header} shows a private dependency: ${private_includes}")
  endif()
endforeach()

run(${work}/moved/bin/lazuli --version)
run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR} -B ${work}/user -G ${GENERATOR} -DCMAKE_PREFIX_PATH=${work}/moved)
run(${CMAKE_COMMAND} --build ${work}/user)
run(${work}/user/user)
run(${work}/user/shipped)
file(REMOVE_RECURSE ${work})

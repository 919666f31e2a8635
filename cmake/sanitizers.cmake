# LAZULI_SANITIZE: builds everything with sanitizers, whose first report ends the program.

set(LAZULI_SANITIZE "" CACHE STRING "Sanitizers: address (with undefined behaviour and leaks), thread, or none if empty")
if(LAZULI_SANITIZE STREQUAL "address")
  set(LAZULI_SANITIZER_FLAG -fsanitize=address,undefined)
  # For targets that call generated code. The check would read the bytes before it, which need not be mapped.
  set(LAZULI_UNCHECKED_CALLS -fno-sanitize=function)
elseif(LAZULI_SANITIZE STREQUAL "thread")
  set(LAZULI_SANITIZER_FLAG -fsanitize=thread)
elseif(LAZULI_SANITIZE)
  message(FATAL_ERROR "LAZULI_SANITIZE must be address, thread or empty, but is ${LAZULI_SANITIZE}")
else()
  return()
endif()
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "LAZULI_SANITIZE needs clang")
endif()

add_compile_options(${LAZULI_SANITIZER_FLAG} -fno-sanitize-recover=all -fno-omit-frame-pointer -gline-tables-only)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(${LAZULI_SANITIZER_FLAG})
# Open MPI is not instrumented, keeps memory until the end, and has threads of its own.
option(LAZULI_BUILD_MPI "Build Lazuli::mpi if MPI is installed" OFF)

# Called once the components exist.
function(lazuli_tune_sanitized_components)
  # Optimizing sanitized code takes long, and pays only for the interpreter and for index arithmetic.
  target_compile_options(lazuli_arrays PRIVATE -O1)
  target_compile_options(lazuli_ir PRIVATE -O1)
  if(NOT LAZULI_SANITIZE STREQUAL "address")
    return()
  endif()
  target_compile_options(lazuli_runtime PRIVATE ${LAZULI_UNCHECKED_CALLS})
  target_compile_options(lazuli_driver PRIVATE ${LAZULI_UNCHECKED_CALLS})
  # LLVM's inline allocators would poison slabs that its library, which is not instrumented, goes on to hand out.
  target_compile_definitions(lazuli_llvm INTERFACE __asan_poison_memory_region=__asan_unpoison_memory_region)

  # The readers report their coverage to the fuzzer.
  target_compile_options(lazuli_ir PRIVATE -fsanitize=fuzzer-no-link)
  target_compile_options(lazuli_stablehlo PRIVATE -fsanitize=fuzzer-no-link)
  file(GLOB tensor_readers runtime/npy*.cc compiler/lazy/exchange/safetensors*.cc)
  set_source_files_properties(${tensor_readers} PROPERTIES
    COMPILE_OPTIONS -fsanitize=fuzzer-no-link SKIP_PRECOMPILE_HEADERS ON)
endfunction()

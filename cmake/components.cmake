# Each source folder is one static library. Sources include "lazuli/<folder>/...", as users do.

set(LAZULI_INCLUDE_DIR ${PROJECT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${LAZULI_INCLUDE_DIR}/lazuli)
foreach(folder runtime ir lowering compiler tests)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${LAZULI_INCLUDE_DIR}/lazuli/${folder} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/compiler/lazuli.h ${LAZULI_INCLUDE_DIR}/lazuli/lazuli.h SYMBOLIC)

add_compile_options(-Wall -Wextra -Werror=switch -Wno-sign-compare -Wno-missing-field-initializers -Wno-deprecated-declarations -ffp-contract=off
                    -fno-semantic-interposition -ffunction-sections)
# g++ 12 misreads Abseil's inlined vectors, and takes a batched source for a header.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-array-bounds;-Wno-maybe-uninitialized;-Wno-subobject-linkage>")
# The disk cache tells builds apart by the build id.
add_link_options(LINKER:--gc-sections,--build-id=sha1)

set(LAZULI_COMMON_HEADERS
  <algorithm> <atomic> <cmath> <functional> <map> <memory> <optional> <span> <string> <variant> <vector>
  <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h> <absl/container/inlined_vector.h>
  <absl/status/statusor.h> <absl/strings/str_cat.h> <absl/strings/str_format.h> <absl/strings/str_join.h>)

# lazuli_component(NAME FOLDER LINK_ARGUMENT...)
function(lazuli_component name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  list(REMOVE_ITEM sources ${LAZULI_RUNTIME_SOURCES})
  add_library(lazuli_${name} STATIC ${sources})
  set_property(GLOBAL APPEND PROPERTY LAZULI_COMPONENTS lazuli_${name})
  target_include_directories(lazuli_${name} PUBLIC ${LAZULI_INCLUDE_DIR})
  target_link_libraries(lazuli_${name} ${ARGN})
  target_precompile_headers(lazuli_${name} PRIVATE ${LAZULI_COMMON_HEADERS})
endfunction()

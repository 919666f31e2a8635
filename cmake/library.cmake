# liblazuli: all the components in one shared library, which keeps LLVM, MLIR and protobuf from its users.

get_property(components GLOBAL PROPERTY LAZULI_COMPONENTS)
list(TRANSFORM components REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)

add_library(lazuli SHARED ${objects})
add_library(Lazuli::lazuli ALIAS lazuli)
target_link_libraries(lazuli PUBLIC lazuli_runtime ${LAZULI_PUBLIC_LIBRARIES} PRIVATE ${components})
target_include_directories(lazuli PUBLIC $<BUILD_INTERFACE:${LAZULI_INCLUDE_DIR}>)
target_compile_features(lazuli PUBLIC cxx_std_20)
# Calls inside the library are direct, and need no symbol look-up at start.
target_link_options(lazuli PRIVATE LINKER:-Bsymbolic-functions)
set_target_properties(lazuli PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${LAZULI_SOVERSION})

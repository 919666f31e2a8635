# lazuli_proto(TARGET FILE): compiles FILE, such as ir/graph.proto, into TARGET, whose sources then include
# "generated/graph.pb.h". FILE must ask for the lite runtime.
function(lazuli_proto target file)
  cmake_path(ABSOLUTE_PATH file)
  cmake_path(GET file PARENT_PATH folder)
  cmake_path(GET file STEM name)
  set(generated ${LAZULI_INCLUDE_DIR}/generated)
  file(MAKE_DIRECTORY ${generated})
  add_custom_command(
    OUTPUT ${generated}/${name}.pb.cc ${generated}/${name}.pb.h
    COMMAND protobuf::protoc --proto_path=${folder} --cpp_out=${generated} ${file}
    DEPENDS ${file}
    VERBATIM)
  target_sources(${target} PRIVATE ${generated}/${name}.pb.cc ${generated}/${name}.pb.h)
  set_source_files_properties(${generated}/${name}.pb.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_link_libraries(${target} PRIVATE protobuf::libprotobuf-lite)
endfunction()

# lazuli_compile_model(TARGET FILE [NAME name] [CPU cpu] [WEIGHTS [argument=]file...])
#
# Compiles FILE at build time and links it into TARGET, with Lazuli::runtime. TARGET's sources include "<name>.h".
# NAME defaults to FILE's stem, and CPU to that of the machine that builds. A cross build needs LAZULI_COMMAND, a
# `lazuli` that runs on that machine; CPU then defaults to the oldest of CMAKE_SYSTEM_PROCESSOR.
function(lazuli_compile_model target file)
  cmake_parse_arguments(PARSE_ARGV 2 model "" "NAME;CPU" "WEIGHTS")
  if(DEFINED model_UNPARSED_ARGUMENTS OR DEFINED model_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "lazuli_compile_model: cannot use ${model_UNPARSED_ARGUMENTS} ${model_KEYWORDS_MISSING_VALUES}")
  endif()
  cmake_path(ABSOLUTE_PATH file)
  if(NOT DEFINED model_NAME)
    cmake_path(GET file STEM stem)
    string(MAKE_C_IDENTIFIER "${stem}" model_NAME)
  endif()
  if(NOT model_NAME MATCHES "^[A-Za-z][A-Za-z0-9_]*$")
    message(FATAL_ERROR "lazuli_compile_model: give a NAME that is a C identifier, unlike '${model_NAME}'")
  endif()

  set(inputs)
  if(LAZULI_COMMAND)
    set(command "${LAZULI_COMMAND}")
  elseif(TARGET Lazuli::command AND NOT CMAKE_CROSSCOMPILING)
    set(command $<TARGET_FILE:Lazuli::command>)
    set(inputs $<TARGET_FILE:Lazuli::lazuli>)
  else()
    message(FATAL_ERROR "lazuli_compile_model: set LAZULI_COMMAND to a `lazuli` that runs on this machine")
  endif()

  set(flags --name=${model_NAME} --target=${CMAKE_SYSTEM_PROCESSOR})
  if(DEFINED model_CPU)
    list(APPEND flags "--cpu=${model_CPU}")
  elseif(CMAKE_CROSSCOMPILING AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    list(APPEND flags --cpu=sse2)
  endif()
  foreach(weight IN LISTS model_WEIGHTS)
    string(REGEX MATCH "^([^=/]+=)?(.*)$" matched "${weight}")
    set(argument "${CMAKE_MATCH_1}")
    cmake_path(ABSOLUTE_PATH CMAKE_MATCH_2 OUTPUT_VARIABLE path)
    list(APPEND flags "--weight=${argument}${path}")
    list(APPEND inputs "${path}")
  endforeach()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}_models")
  set(outputs "${folder}/${model_NAME}.o" "${folder}/${model_NAME}.h")
  file(MAKE_DIRECTORY "${folder}")
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND "${command}" compile "${file}" --emit=object "--output=${folder}/${model_NAME}.o" ${flags}
    DEPENDS "${command}" "${file}" ${inputs}
    COMMENT "Compiling the model ${model_NAME}"
    VERBATIM)
  target_sources(${target} PRIVATE ${outputs})
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>")

  # Only a model with math that is not inlined needs SLEEF.
  find_library(SLEEF_LIBRARY sleef)
  set(libraries Lazuli::runtime m)
  if(SLEEF_LIBRARY)
    list(APPEND libraries "-Wl,--push-state,--as-needed,${SLEEF_LIBRARY},--pop-state")
  endif()
  # As a property, since one target cannot mix the two forms of target_link_libraries.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES ${libraries})
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${libraries})
endfunction()

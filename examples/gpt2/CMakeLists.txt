find_package(ICU COMPONENTS i18n uc)
if(NOT ICU_FOUND)
  return()
endif()

add_library(gpt2_parts STATIC folder.cc generate.cc model.cc tokenizer.cc)
target_include_directories(gpt2_parts PUBLIC .)
target_link_libraries(gpt2_parts PUBLIC Lazuli::lazuli PRIVATE ICU::i18n ICU::uc nlohmann_json::nlohmann_json)

add_executable(gpt2 gpt2.cc)
target_link_libraries(gpt2 PRIVATE gpt2_parts absl::flags absl::flags_parse)

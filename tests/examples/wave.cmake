# Runs the example WAVE, which must conserve energy and save a picture.

file(REMOVE wave.png)
execute_process(COMMAND ${WAVE} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
if(NOT output MATCHES "step 800: energy 1\\.000\n")
  message(FATAL_ERROR "The energy has changed:\n${output}")
endif()

# The header's width and height. A blank picture would take about 2 KB.
file(READ wave.png size OFFSET 16 LIMIT 8 HEX)
file(SIZE wave.png bytes)
if(NOT size STREQUAL "0000025800000190" OR bytes LESS 20000)
  message(FATAL_ERROR "wave.png is no picture of 600 by 400 pixels: its header has ${size}, and it has ${bytes} bytes")
endif()

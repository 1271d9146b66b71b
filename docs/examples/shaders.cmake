# add_shaders(TARGET SOURCES shader... [OPTIONS option...])
# Builds each shader to NAME.spv in the current binary folder. Needs CMake 3.21.

find_program(LANESCOPE lanescope REQUIRED)

function(add_shaders target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;OPTIONS")
  set(outputs "")
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source FILENAME name)
    set(output "${CMAKE_CURRENT_BINARY_DIR}/${name}.spv")
    add_custom_command(
      OUTPUT "${output}"
      COMMAND "${LANESCOPE}" build "${source}" -o "${output}" -MD ${arg_OPTIONS}
      DEPENDS "${source}"
      DEPFILE "${output}.d"
      VERBATIM)
    list(APPEND outputs "${output}")
  endforeach()
  add_custom_target(${target} ALL DEPENDS ${outputs})
endfunction()

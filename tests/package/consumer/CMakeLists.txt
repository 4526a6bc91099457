# An outside project: it knows only the installed package.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

find_package(hullscope ${VERSION} REQUIRED)

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE hullscope::hullscope)
enable_testing()
add_test(NAME consumer COMMAND consumer)

# Each public header compiles alone, without warnings, from the standard library and its siblings.
get_target_property(include_folder hullscope::hullscope INTERFACE_INCLUDE_DIRECTORIES)
file(GLOB headers RELATIVE ${include_folder} ${include_folder}/hullscope/*)
foreach(header IN LISTS headers)
  file(STRINGS ${include_folder}/${header} includes REGEX "^#include")
  list(FILTER includes EXCLUDE REGEX "<[a-z_]+>|\"hullscope/")
  if(includes)
    message(FATAL_ERROR "${header} needs more than the standard library: ${includes}")
  endif()
  file(WRITE ${PROJECT_BINARY_DIR}/${header}.cpp "#include <${header}>\n")
  target_sources(consumer PRIVATE ${PROJECT_BINARY_DIR}/${header}.cpp)
endforeach()
set_target_properties(consumer PROPERTIES NO_SYSTEM_FROM_IMPORTED ON)
target_compile_options(consumer PRIVATE -Wall -Wextra -Wpedantic -Werror)

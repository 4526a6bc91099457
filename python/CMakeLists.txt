# The extension, and the install component "python": the package's compiled half, for the wheel.
# As a project of its own, it takes the library from an installed prefix instead of compiling it.
cmake_minimum_required(VERSION 3.22)
if(NOT TARGET hullscope::hullscope)
  project(hullscope_python LANGUAGES CXX)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  include(GNUInstallDirs)
  find_package(hullscope REQUIRED)
  # The main project's CMakeLists.txt says why.
  add_link_options(LINKER:--enable-new-dtags)
endif()

option(HULLSCOPE_FOR_DISTRIBUTION "Require every licence, as tools/wheel.sh does" OFF)

# The build back end names the stable ABI's component from Python 3.12 on.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN hullscope
                    bindings/context_pool.cpp bindings/module.cpp)
target_link_libraries(_core PRIVATE hullscope::files)
target_compile_options(_core PRIVATE -Wall -Wextra)
set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN/${CMAKE_INSTALL_LIBDIR}")
install(TARGETS _core LIBRARY DESTINATION hullscope COMPONENT python)

get_target_property(library_is_installed hullscope::hullscope IMPORTED)
if(library_is_installed)
  set(library_prefix "$<TARGET_FILE_DIR:hullscope::hullscope>/..")
else()
  set(library_prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND [[${CMAKE_COMMAND}]]
                  --install [[${PROJECT_BINARY_DIR}]] --component Unspecified
                  --prefix [[${library_prefix}]])" COMPONENT python)
endif()
install(CODE "set(prefix [[${library_prefix}]])
              set(library_folder [[${CMAKE_INSTALL_LIBDIR}]])
              set(for_distribution [[${HULLSCOPE_FOR_DISTRIBUTION}]])
              set(core [[$<TARGET_SONAME_FILE_NAME:hullscope::hullscope>]])" COMPONENT python)
install(SCRIPT bundle.cmake COMPONENT python)
file(GLOB nanobind_licence ${nanobind_DIR}/../../nanobind-*.dist-info/licenses/LICENSE)
install(FILES ${nanobind_licence} DESTINATION hullscope/licenses/nanobind COMPONENT python)
# nanobind compiles in this hash table, whose licence is only in its headers.
install(FILES ${nanobind_DIR}/../ext/robin_map/include/tsl/robin_growth_policy.h
        DESTINATION hullscope/licenses/robin_map COMPONENT python OPTIONAL)

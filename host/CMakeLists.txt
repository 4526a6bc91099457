# The headers under host/, for the back ends and the tests of internals.
add_library(hullscope_internal INTERFACE)
target_include_directories(hullscope_internal INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(hullscope_internal INTERFACE HULLSCOPE_VERSION="${PROJECT_VERSION}"
  $<$<BOOL:${HULLSCOPE_TESTS}>:HULLSCOPE_ASSERTIONS>)

# The settings of the core's own sources.
add_library(hullscope_core_settings INTERFACE)
target_link_libraries(hullscope_core_settings INTERFACE
  hullscope_internal Eigen3::Eigen fmt::fmt PkgConfig::highway PkgConfig::qhull Threads::Threads
  ${CMAKE_DL_LIBS})
# Neither flag changes a result; they let loops with a square root or a selection be vectorised.
target_compile_options(hullscope_core_settings INTERFACE -fno-math-errno -fno-trapping-math -fno-semantic-interposition)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)")
  # Highway's versions have different names for plain NEON, so it takes whichever the compiler allows.
  # SVE is left out because the kernels need vectors of a known size.
  target_compile_definitions(hullscope_core_settings INTERFACE HWY_COMPILE_ONLY_STATIC
    "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
else()
  target_compile_definitions(hullscope_core_settings INTERFACE
    "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_EMU128|HWY_SCALAR))")
endif()

# This source takes a quarter of the whole build. As the first target it is started first, and
# the other cores do not wait for it at the end.
set(kernels ${CMAKE_CURRENT_SOURCE_DIR}/cpu/simd_kernels.cpp)
add_library(hullscope_cpu_kernels OBJECT ${kernels})
target_link_libraries(hullscope_cpu_kernels PRIVATE hullscope_core_settings)
set_target_properties(hullscope_cpu_kernels PROPERTIES POSITION_INDEPENDENT_CODE ON)

# The folders in the order of docs/architecture.md. Sources that are compiled together then share most
# of their headers.
foreach(folder IN ITEMS base cpu batch data frame search dimension comparison hull volume interpolation scaling
                        theory distributed api)
  file(GLOB found CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(APPEND sources ${found})
endforeach()
list(REMOVE_ITEM sources ${kernels})
add_library(hullscope SHARED ${sources} $<TARGET_OBJECTS:hullscope_cpu_kernels>)
add_library(hullscope::hullscope ALIAS hullscope)
target_compile_features(hullscope PUBLIC cxx_std_20)
target_include_directories(hullscope PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(hullscope PRIVATE hullscope_core_settings)
# Eigen's and the standard library's instantiations stay private, so a host program's cannot clash.
target_link_options(hullscope PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(hullscope PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map INSTALL_RPATH "$ORIGIN")
compile_in_groups(hullscope 16)
# Highway includes the first four once for each instruction set, and the others are slow by themselves.
set_source_files_properties(cpu/simd_dense.cpp cpu/simd_eigen.cpp cpu/simd_pairs.cpp cpu/simd_scan.cpp
  base/linear_algebra.cpp base/dense_algebra.cpp base/symmetric_eigen.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(highway REQUIRED IMPORTED_TARGET libhwy>=1.0.3)
pkg_check_modules(qhull REQUIRED IMPORTED_TARGET qhull_r)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)

# The headers under host/, for the back ends and the tests of internals.
add_library(hullscope_internal INTERFACE)
target_include_directories(hullscope_internal INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(hullscope_internal SYSTEM INTERFACE ${RANDOM123_INCLUDE_DIR})
target_compile_definitions(hullscope_internal INTERFACE HULLSCOPE_VERSION="${PROJECT_VERSION}")

add_library(hullscope SHARED
  context/context.cpp context/engine.cpp context/gpu_loader.cpp context/known_answer.cpp
  cpu/box_tree.cpp cpu/cpu_backend.cpp cpu/linear_scanner.cpp cpu/nearest_scanner.cpp cpu/panels.cpp
  cpu/running_lists.cpp cpu/simd.cpp cpu/simd_dense.cpp cpu/simd_scan.cpp cpu/simd_team.cpp
  cpu/thread_pool.cpp
  frame/affine_map.cpp frame/dataset.cpp frame/dataset_summary.cpp frame/flat_directions.cpp
  frame/divided_rows.cpp frame/frame.cpp frame/limits.cpp frame/linear_algebra.cpp
  frame/matrix_view.cpp frame/number_formats.cpp frame/random_rows.cpp frame/row_store.cpp
  frame/subspace.cpp frame/whitening.cpp
  hull/exact_pricing.cpp hull/exact_projection.cpp hull/local_problem.cpp hull/novelty.cpp
  hull/distances.cpp hull/known_simplices.cpp hull/membership.cpp hull/offers.cpp hull/priced_rows.cpp
  hull/pricer.cpp hull/pricing_loop.cpp hull/projector.cpp hull/verdicts.cpp
  interpolation/api.cpp interpolation/face.cpp interpolation/interpolant.cpp interpolation/locator.cpp
  interpolation/nearest_points.cpp interpolation/repeated_rows.cpp interpolation/sites.cpp
  interpolation/dyadic.cpp interpolation/exact_locator.cpp interpolation/site_tree.cpp interpolation/ties.cpp
  interpolation/network.cpp interpolation/network_layers.cpp interpolation/triangulation.cpp
  neighbours/diameter.cpp neighbours/dimension.cpp neighbours/filter.cpp neighbours/joins.cpp
  neighbours/lists.cpp neighbours/methods.cpp neighbours/neighbourhoods.cpp neighbours/pooling.cpp
  neighbours/distortion.cpp neighbours/large_groups.cpp neighbours/near_copies.cpp
  neighbours/repeats.cpp neighbours/rounding_steps.cpp neighbours/sampled_lists.cpp
  neighbours/queries.cpp neighbours/retries.cpp neighbours/search.cpp
  ranks/ranks.cpp
  reference/analysis.cpp reference/api.cpp reference/distributed.cpp reference/neighbours.cpp
  reference/run.cpp reference/scaling.cpp reference/training_set.cpp
  scaling/nested_sample.cpp
  theory/gaussian_hull.cpp theory/statistics.cpp theory/theory.cpp
  volume/exact.cpp volume/monte_carlo.cpp volume/qhull.cpp volume/rounding.cpp volume/sampler.cpp
  volume/schedule.cpp volume/volume.cpp)
add_library(hullscope::hullscope ALIAS hullscope)
target_compile_features(hullscope PUBLIC cxx_std_20)
target_include_directories(hullscope PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(hullscope PRIVATE
  hullscope_internal Eigen3::Eigen fmt::fmt PkgConfig::highway PkgConfig::qhull Threads::Threads
  ${CMAKE_DL_LIBS})
# Neither flag changes a result; they let loops with a square root or a selection be vectorised.
target_compile_options(hullscope PRIVATE -fno-math-errno -fno-trapping-math -fno-semantic-interposition)
target_compile_definitions(hullscope PRIVATE
  "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_NEON|HWY_EMU128|HWY_SCALAR))")
# Eigen's and the standard library's instantiations stay private, so a host program's cannot clash.
target_link_options(hullscope PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(hullscope PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map INSTALL_RPATH "$ORIGIN")
compile_in_groups(hullscope 8)
# Highway includes these once for each instruction set, and the last is slow by itself.
set_source_files_properties(cpu/simd_dense.cpp cpu/simd_scan.cpp cpu/simd_team.cpp frame/linear_algebra.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Copies the program, its readers, the core and its CUDA module from `prefix` into the package, with
# the libraries that they need and a bare system lacks. Each already looks for the others by a
# relative path.
cmake_policy(VERSION 3.22)
set(package ${CMAKE_INSTALL_PREFIX}/hullscope)
string(REPLACE hullscope hullscope_files readers ${core})
set(core ${prefix}/${library_folder}/${core})
set(readers ${prefix}/${library_folder}/${readers})

file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${core} ${readers} RESOLVED_DEPENDENCIES_VAR dependencies
     PRE_INCLUDE_REGEXES "^lib(fmt|hwy|qhull_r)\\."
     PRE_EXCLUDE_REGEXES ".")
file(GLOB cuda_module ${prefix}/${library_folder}/libhullscope_cuda.so)
file(MAKE_DIRECTORY ${package}/${library_folder} ${package}/licenses)
# A wheel holds no links, so each file takes the name by which it is loaded.
foreach(library IN LISTS core readers cuda_module dependencies)
  cmake_path(GET library FILENAME name)
  file(COPY_FILE ${library} ${package}/${library_folder}/${name})
endforeach()
file(INSTALL ${prefix}/bin/hullscope DESTINATION ${package}/bin USE_SOURCE_PERMISSIONS)

# Copies the licence of `name`, from the conda package or the Debian package that has it, or from
# where other distributions keep it.
function(bundle_licence name conda debian)
  file(GLOB records $ENV{CONDA_PREFIX}/conda-meta/${conda}-[0-9]*.json)
  if(records)
    # conda leaves a package's licence in its cache.
    file(READ ${records} record)
    string(JSON unpacked GET "${record}" link source)
    file(GLOB texts ${unpacked}/info/licenses/*)
  endif()
  if(NOT texts)
    file(GLOB texts LIST_DIRECTORIES false
         /usr/share/doc/${debian}/copyright /usr/share/licenses/*${name}*/*)
  endif()
  if(texts)
    file(INSTALL ${texts} DESTINATION ${package}/licenses/${name} FOLLOW_SYMLINK_CHAIN)
  elseif(for_distribution)
    message(FATAL_ERROR "The licence of ${name} was not found")
  else()
    message(WARNING "The licence of ${name} was not found: add it before you distribute this wheel")
  endif()
endfunction()

# These are the libraries above, and those that are compiled in.
bundle_licence(cli11 cli11 libcli11-dev)
bundle_licence(eigen eigen libeigen3-dev)
bundle_licence(fast_float fast_float libfast-float-dev)
bundle_licence(fmt fmt libfmt-dev)
bundle_licence(highway libhwy libhwy-dev)
bundle_licence(json nlohmann_json nlohmann-json3-dev)
bundle_licence(qhull qhull libqhull-dev)

# The wheels of tools/wheel.sh are for others to use, and have parts of their toolchain in them too.
if(for_distribution)
  file(INSTALL $ENV{CONDA_PREFIX}/share/licenses/libstdc++ DESTINATION ${package}/licenses)
  if(cuda_module)
    bundle_licence(cudart cuda-cudart-static cuda-cudart-dev)
    bundle_licence(cccl cuda-cccl_linux-64 cuda-cccl)
    bundle_licence(nvtx cuda-nvtx-dev cuda-nvtx)
  endif()
endif()

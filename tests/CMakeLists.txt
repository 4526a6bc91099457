find_package(GTest REQUIRED)

add_subdirectory(support)
add_subdirectory(api)
add_subdirectory(internal)
add_subdirectory(cli)
add_subdirectory(package)

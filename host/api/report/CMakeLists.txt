target_sources(hullscope PRIVATE comparisons.cpp json.cpp layout.cpp report.cpp)
target_link_libraries(hullscope PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

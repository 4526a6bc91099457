#pragma once

#include <nanobind/nanobind.h>

#include <string>

#include "hullscope/network.hpp"
#include "hullscope/output_file.hpp"
#include "interpolator.hpp"

namespace hullscope::python {

inline nb::dict describe(Layer& layer) {
  const auto by_unit = [&](auto& values) {
    return to_array(values).attr("reshape")(layer.units, layer.fan_in);
  };
  return to_dict({{"weights", by_unit(layer.weights)},
                  {"sources", layer.sources.empty() ? nb::none() : by_unit(layer.sources)},
                  {"biases", to_array(layer.biases)},
                  {"relu", nb::bool_(layer.relu)}});
}

inline void define_network(nb::module_& module, nb::dict& defaults) {
  defaults["to_torch"] = nb::cpp_function(defaults_of<NetworkOptions>);
  module.def("network", [](Interpolator& interpolator, const nb::dict& given) {
    Keywords keywords(given);
    const auto options = keywords.read<NetworkOptions>();
    Network network = interpolator.run(
        keywords, [&](const SimplexInterpolator& model) { return model.to_network(options); });
    nb::list layers;
    for (Layer& layer : network.layers) layers.append(describe(layer));
    return to_dict(
        {{"inputs", nb::int_(network.inputs)},
         {"layers", layers},
         {"simplices", to_array(network.simplices).attr("reshape")(-1, network.rank + 1)},
         {"vertices", to_array(network.vertices)}});
  });
  module.def("write_file", [](const nb::bytes& path, const nb::bytes& content) {
    OutputFile file(std::string(path.c_str(), path.size()));
    file.write({content.c_str(), content.size()});
    file.commit();
  });
}

}  // namespace hullscope::python

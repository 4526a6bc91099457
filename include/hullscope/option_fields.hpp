#pragma once

// The table of each options struct, and the names of the enumerations' values. fields.hpp explains
// the tables. A default is written only at its member, in the struct.

#include <array>
#include <string>
#include <string_view>

#include "hullscope/analysis.hpp"
#include "hullscope/comparison.hpp"
#include "hullscope/errors.hpp"
#include "hullscope/fields.hpp"
#include "hullscope/interpolation.hpp"
#include "hullscope/reference.hpp"
#include "hullscope/scaling.hpp"

namespace hullscope {

// The names of an enumeration's values, in their order.
constexpr auto value_names(Pooling) { return std::array{"mean", "harmonic", "median"}; }
constexpr auto value_names(Metric) { return std::array{"euclidean", "cosine"}; }
constexpr auto value_names(VolumeMethod) { return std::array{"auto", "exact", "monte_carlo"}; }
constexpr auto value_names(Status) { return std::array{"outside", "inside", "undecided"}; }
constexpr auto value_names(Outside) { return std::array{"nan", "project"}; }
constexpr auto value_names(RepeatPolicy) { return std::array{"error", "mean"}; }
constexpr auto value_names(PcaRule) {
  return std::array{"fo",     "fan",          "maxgap",   "ratio", "participation_ratio",
                    "kaiser", "broken_stick", "mp",       "gd",    "kn",
                    "minka",  "parallel",     "denoised", "scrmt"};
}
constexpr auto value_names(DimensionMethod) {
  return std::array{"mle",     "twonn",    "gride", "mom",      "mada", "tle", "ess",
                    "mind_ml", "corr_int", "danco", "fisher_s", "lpca", "ph"};
}

template <class T>
concept NamedEnum = std::is_enum_v<T> && requires(T value) {
  value_names(value);
};

/// A value's name in JSON, in Python and on the command line.
std::string_view name_of(NamedEnum auto value) {
  return value_names(value).at(static_cast<std::size_t>(value));
}

/// The inverse of `name_of`. It throws `InvalidInput`, which names `option` and its values.
template <NamedEnum Enum>
Enum parse_name(std::string_view option, std::string_view name) {
  std::string known;
  for (int position = 0; const char* candidate : value_names(Enum())) {
    if (name == candidate) return static_cast<Enum>(position);
    known.append(position++ == 0 ? "" : ", ").append(candidate);
  }
  throw InvalidInput(std::string(option) + " must be one of " + known + ", not '" +
                     std::string(name) + "'");
}

/// The options that several measures have.
namespace shared_option {
inline constexpr FieldInfo k{"Neighbours per row"};
inline constexpr FieldInfo metric{"euclidean or cosine"};
inline constexpr FieldInfo duplicate_tolerance{
    "Repeats lie within this share of the median k-th distance"};
inline constexpr FieldInfo components{.help = "Measure in N principal directions",
                                      .takes_all = true};
inline constexpr FieldInfo tolerance{"The boundary's thickness, in whitened units"};
inline constexpr FieldInfo rank_tolerance{
    "Flat directions vary by less than this share of the spread"};
inline constexpr FieldInfo volume_method{"auto, exact or monte_carlo"};
inline constexpr FieldInfo std_error{"Sample until the log volume has this standard error"};
inline constexpr FieldInfo held_out{"Training rows that are held out to set the scale"};
inline constexpr FieldInfo seed{"Of the random numbers"};
}  // namespace shared_option

template <std::same_as<ContextOptions> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("device", &T::device, {"auto, cpu, cuda or cuda:N"});
  field("threads", &T::threads, {"CPU threads; 0 takes every core"});
  field("memory_limit", &T::memory_limit);
  field("max_seconds", &T::max_seconds, {"Stop then, with a partial answer if there is one"});
  field("progress", &T::progress);
  field("cuda_stream", &T::cuda_stream);
  field("kernel_path", &T::kernel_path,
        {.help = "A scan that `hullscope devices` lists", .null_if_empty = true});
  field("free_gpu_cache", &T::free_gpu_cache);
}

template <std::same_as<KnnOptions> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("k", &T::k, shared_option::k);
  field("distances_out", &T::distances_out);
  field("indices_out", &T::indices_out);
  field("metric", &T::metric, shared_option::metric);
}

template <std::same_as<DimensionOptions> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("k", &T::k, {"Neighbours per row (default: 20, or the method's own)"});
  field("pooling", &T::pooling, {"harmonic, mean (the paper's) or median (default: by method)"});
  field("duplicate_tolerance", &T::duplicate_tolerance, shared_option::duplicate_tolerance);
  field("local_out", &T::local_out);
  field("method", &T::method,
        {"mle, twonn, gride, mom, mada, tle, ess, mind_ml, corr_int, danco, fisher_s, lpca or ph"});
  field("metric", &T::metric, {"For the dimension: euclidean or cosine"});
  field("anchors", &T::anchors, {"Search only N random rows, against all the rows"});
  field("seed", &T::seed, shared_option::seed);
  field("all_methods", &T::all_methods, {"Also give mle, twonn, gride, mom and mada"});
  field("labels", &T::labels);
  field("unbiased", &T::unbiased, {"For mle, take k - 2 for k - 1"});
  field("pca_rule", &T::pca_rule,
        {"For lpca: fo, fan, maxgap, ratio, participation_ratio, kaiser, broken_stick, mp, gd, kn, "
         "minka, parallel, denoised or scrmt"});
  field("pca_threshold", &T::pca_threshold, {"The threshold of fo, ratio, fan or parallel"});
  field("max_dimension", &T::max_dimension, {"The limit of mind_ml (default: 10) or danco"});
  field("keep_neighbours", &T::keep_neighbours);
}

template <std::same_as<LocalDimensionOptions> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("k", &T::k, shared_option::k);
  field("method", &T::method, {"mle, mom or mada"});
  field("metric", &T::metric, shared_option::metric);
  field("duplicate_tolerance", &T::duplicate_tolerance, shared_option::duplicate_tolerance);
  field("local_out", &T::local_out);
}

template <std::same_as<PrecisionRecallOptions> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("k", &T::k, {"A row's ball reaches to its k-th neighbour"});
}

template <std::same_as<DimensionByScaleOptions> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("max_k", &T::max_k, {"The scales are k = 2, 4, ... up to this"});
  field("metric", &T::metric, shared_option::metric);
  field("duplicate_tolerance", &T::duplicate_tolerance, shared_option::duplicate_tolerance);
}

template <std::same_as<NeighbourOverlapOptions> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("k", &T::k, shared_option::k);
  field("metric", &T::metric, shared_option::metric);
}

template <std::same_as<InformationImbalanceOptions> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("metric", &T::metric, shared_option::metric);
}

template <std::same_as<MembershipOptions> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("components", &T::components,
        {.help = "Test in N principal directions", .takes_all = true});
  field("distances", &T::distances);
  field("certificates", &T::certificates);
  field("tolerance", &T::tolerance, shared_option::tolerance);
  field("rank_tolerance", &T::rank_tolerance, shared_option::rank_tolerance);
  field("status_out", &T::status_out);
  field("distances_out", &T::distances_out);
}

template <std::same_as<NoveltyOptions> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("held_out", &T::held_out, shared_option::held_out);
  field("metric", &T::metric, shared_option::metric);
}

template <std::same_as<ClassDistanceOptions> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("metric", &T::metric, shared_option::metric);
}

template <std::same_as<VolumeOptions> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("components", &T::components, shared_option::components);
  field("method", &T::method, shared_option::volume_method);
  field("std_error", &T::std_error, shared_option::std_error);
  field("seed", &T::seed, shared_option::seed);
  field("rank_tolerance", &T::rank_tolerance, shared_option::rank_tolerance);
}

template <std::same_as<AnalysisOptions> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("dimension", &T::dimension, {.prefixed = "method"});
  field("membership", &T::membership, {.prefixed = "components"});
  field("volume", &T::volume);
  field("profile_components", &T::profile_components, {"Also test in these numbers of directions"});
  field("distance_sample", &T::distance_sample, {"Test rows whose distance is measured"});
  field("labels", &T::labels);
  field("test_labels", &T::test_labels);
  field("held_out", &T::held_out, shared_option::held_out);
  field("with_volume", &T::with_volume, {.help = "Leave the volume out", .keyword = "volume"});
}

template <std::same_as<ScalingOptions> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("sizes", &T::sizes, {"The subsets' rows (default: 7 sizes, from a 64th to all)"});
  field("components", &T::components, shared_option::components);
  field("repeats", &T::repeats, {"Random orders of the rows"});
  field("seed", &T::seed, shared_option::seed);
  field("volume", &T::volume, {"Measure the probability alone"});
  field("method", &T::method, shared_option::volume_method);
  field("std_error", &T::std_error, shared_option::std_error);
  field("tolerance", &T::tolerance, shared_option::tolerance);
  field("rank_tolerance", &T::rank_tolerance, shared_option::rank_tolerance);
}

template <std::same_as<InterpolatorOptions> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("rank_tolerance", &T::rank_tolerance, shared_option::rank_tolerance);
  field("repeats", &T::repeats, {"For equal rows of X whose values differ: error or mean"});
}

template <std::same_as<QueryOptions> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("outside", &T::outside, {"Outside the hull: nan, or project to its nearest point"});
}

template <std::same_as<NetworkOptions> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("max_simplices", &T::max_simplices);
}

/// Calls `visit(name, value, info)` for each option, under the name of its Python keyword and its
/// flag. Options that hold other measures' options are flattened. A name that two of those share,
/// such as `seed`, is visited twice and so sets both. Only the outermost labels are used.
template <class Options>
void for_each_option(Options& options, auto visit) {
  for_each_field(options, [&]<class T>(const char* name, T& value, const FieldInfo& info) {
    if constexpr (HasFields<T>) {
      for_each_field(value, [&]<class U>(const char* inner, U& option, const FieldInfo& about) {
        if constexpr (!std::same_as<U, Labels>) {
          const bool prefixed = info.prefixed && std::string_view(inner) == info.prefixed;
          visit(prefixed ? (name + ('_' + std::string(inner))).c_str() : inner, option, about);
        }
      });
    } else {
      visit(info.keyword != nullptr ? info.keyword : name, value, info);
    }
  });
}

}  // namespace hullscope

#include "host/readers/decoded.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "host/readers/column_names.hpp"
#include "host/readers/selection.hpp"
#include "hullscope/shards.hpp"

namespace hullscope::readers {
namespace {

using Names = std::vector<std::string>;

/// The columns of a table, or the arrays of any other file.
struct Listing {
  bool table = false;
  Names names;
  /// For each: "vectors", "whole numbers", "fractions", "an index", "text" or "not numbers".
  Names holds;

  [[nodiscard]] bool has_numbers(std::size_t at) const {
    return holds[at] == "whole numbers" || holds[at] == "fractions";
  }

  [[nodiscard]] Names where(auto wanted) const {
    Names found;
    for (std::size_t at = 0; at < names.size(); ++at) {
      if (wanted(at)) found.push_back(names[at]);
    }
    return found;
  }

  /// The position of `wanted`, or of the only one of `candidates` if nothing is wanted.
  [[nodiscard]] std::size_t find(std::string wanted, const Names& candidates) const {
    const std::string_view noun = table ? "column" : "array";
    if (wanted.empty()) wanted = candidates[pick(candidates, "", noun)];
    // HDF5's tools write a name from the file's root.
    if (!table && wanted.starts_with('/')) wanted.erase(0, 1);
    return pick(names, wanted, noun);
  }
};

/// Sends one request about the files, and throws the reply if it is an error.
nlohmann::json ask(const Decoder& decoder, const Sources& sources, const DecodedFormat& format,
                   nlohmann::json request) {
  if (!decoder) {
    throw InvalidInput(fmt::format(
        "{} is {}, which this build does not read; pip install 'hullscope[{}]' gives a command "
        "that does",
        sources.subject(sources.paths.front()), format.description, format.extra));
  }
  request["format"] = format.name;
  for (const std::string& path : sources.paths) {
    // A path need not be UTF-8, which a JSON string must be.
    request["paths"].push_back(std::vector<unsigned char>(path.begin(), path.end()));
  }
  auto reply = nlohmann::json::parse(decoder(request.dump()));
  if (!reply.contains("error")) return reply;
  throw InvalidInput(sources.subject(sources.paths.at(reply.at("file").get<std::size_t>())) + ' ' +
                     reply.at("error").get<std::string>());
}

Listing list_contents(const Decoder& decoder, const Sources& sources, const DecodedFormat& format) {
  const nlohmann::json reply = ask(decoder, sources, format, {{"action", "list"}});
  return {reply.at("table").get<bool>(), reply.at("names").get<Names>(),
          reply.at("holds").get<Names>()};
}

/// Why a table's column is no measurement; empty if it is one.
std::string reason_to_leave(const Listing& table, std::size_t at, const ReadOptions& options) {
  if (!table.has_numbers(at)) return table.holds[at];
  const bool whole = table.holds[at] != "fractions";
  // The values are not known yet, so a `y` of whole numbers is labels if it stands beside
  // fractions.
  const bool beside = whole && std::ranges::count(table.holds, "fractions") > 0;
  if (beside && !options.targets && is_label_name(table.names[at], table.names)) return "labels";
  return reason_by_name(table.names, static_cast<std::int64_t>(at), whole, options);
}

/// The columns of a table that has one for each feature.
Names choose_features(const Listing& table, const ReadOptions& options, MatrixFile& file) {
  if (!options.columns.empty()) {
    const Positions positions =
        select_columns(options.columns, std::ssize(table.names), table.names);
    list_unselected(file, positions, std::ssize(table.names), table.names);
    for (const std::int64_t at : positions) file.column_names.push_back(table.names[at]);
    return file.column_names;
  }
  for (std::int64_t at = 0; at < std::ssize(table.names); ++at) {
    const std::string reason = reason_to_leave(table, at, options);
    if (reason.empty() || (options.targets && table.names.size() == 1)) {
      file.column_names.push_back(table.names[at]);
    } else {
      file.left_out.push_back({describe_column(at, table.names), reason});
    }
  }
  if (file.column_names.empty()) {
    throw InvalidInput(
        "has no column of vectors or of measurements; --columns selects numbers regardless");
  }
  return file.column_names;
}

/// What to decode: one array or column of vectors, or else a column for each feature. It describes
/// the choice in `file`.
Names choose_rows(const Listing& listing, const std::string& wanted, const ReadOptions& options,
                  MatrixFile& file) {
  Names candidates = listing.where([&](std::size_t at) { return listing.holds[at] == "vectors"; });
  // Positions select among a vector's values, and names among the table's columns.
  const bool by_name = std::ranges::any_of(options.columns, [](const std::string& item) {
    return item.find_first_not_of("0123456789:-") != std::string::npos;
  });
  if (listing.table && wanted.empty() && (candidates.empty() || by_name)) {
    return choose_features(listing, options, file);
  }
  if (candidates.empty()) {
    candidates = listing.where([&](std::size_t at) { return listing.has_numbers(at); });
  }
  if (candidates.empty() && wanted.empty()) throw InvalidInput("holds no array of real numbers");
  const std::size_t chosen = listing.find(wanted, candidates);
  file.array = listing.names[chosen];
  if (listing.table) {
    list_unselected(file, {static_cast<std::int64_t>(chosen)}, std::ssize(listing.names),
                    listing.names);
  }
  return {file.array};
}

std::string choose_labels(const Listing& listing, const std::string& wanted) {
  const auto may_be_labels = [&](std::size_t at) {
    return listing.has_numbers(at) || listing.holds[at] == "text";
  };
  Names candidates = listing.where([&](std::size_t at) {
    return may_be_labels(at) && is_label_name(listing.names[at], listing.names);
  });
  if (candidates.empty()) candidates = listing.where(may_be_labels);
  if (candidates.empty()) candidates = listing.names;
  return listing.names[listing.find(wanted, candidates)];
}

/// Maps the rows that a reply describes. They lie in a temporary file, or in the files themselves.
void map_decoded(const nlohmann::json& reply, const Sources& sources, const ReadOptions& options,
                 MatrixFile& file) {
  const auto parts = std::make_shared<Parts>();
  for (const nlohmann::json& piece : reply.at("pieces")) {
    const nlohmann::json& place = piece.at("file");
    MappedFile values = map_shard(place.is_string() ? place.get<std::string>()
                                                    : sources.paths.at(place.get<std::size_t>()));
    values.bytes.remove_prefix(
        std::min(piece.at("offset").get<std::size_t>(), values.bytes.size()));
    const NpyHeader header{reply.at("descr").get<std::string>(), false,
                           piece.at("shape").get<std::vector<std::int64_t>>()};
    const Rows rows = to_rows({header, values});
    MatrixFile part{rows.view, rows.storage};
    if (file.column_names.empty()) select_in_array(part, options);
    if (parts->views.empty()) {
      file.left_out.insert(file.left_out.end(), part.left_out.begin(), part.left_out.end());
      file.note = part.note;
      file.axes.assign(header.shape.begin() + 1, header.shape.end());
    }
    parts->views.push_back(part.view);
    parts->storage.push_back(part.storage);
  }
  file.view = parts->views.size() == 1 ? parts->views.front() : concatenate(parts->views);
  file.storage = parts;
}

}  // namespace

MatrixFile decode_matrix(const Sources& sources, const DecodedFormat& format,
                         const ReadOptions& options) {
  const std::string subject = sources.subject(sources.whole.path);
  const Listing listing = list_contents(options.decoder, sources, format);
  MatrixFile file{.format = std::string(format.name)};
  const Names names =
      naming_file(subject, [&] { return choose_rows(listing, sources.whole.name, options, file); });
  const nlohmann::json reply = ask(options.decoder, sources, format,
                                   {{"action", "rows"},
                                    {"names", names},
                                    {"memory_limit", options.memory_limit},
                                    {"threads", options.threads}});
  naming_file(subject, [&] { map_decoded(reply, sources, options, file); });
  for (std::size_t i = 0; i < sources.paths.size() && sources.is_pattern(); ++i) {
    file.shards.push_back({sources.paths[i], reply.at("rows").at(i).get<std::int64_t>()});
  }
  return file;
}

Labels decode_labels(const Sources& sources, const DecodedFormat& format,
                     const std::vector<Shard>& shards, const Decoder& decoder) {
  const std::string subject = sources.subject(sources.whole.path);
  const Listing listing = list_contents(decoder, sources, format);
  const Names names{
      naming_file(subject, [&] { return choose_labels(listing, sources.whole.name); })};
  const nlohmann::json reply =
      ask(decoder, sources, format, {{"action", "labels"}, {"names", names}});
  const auto counts = reply.at("rows").get<std::vector<std::int64_t>>();
  std::int64_t rows = 0;
  for (std::size_t i = 0; i < shards.size(); ++i) {
    rows += shards[i].rows;
    if (counts.size() != shards.size() || counts[i] == shards[i].rows) continue;
    throw InvalidInput(fmt::format("{} has {} labels for {} rows",
                                   sources.subject(sources.paths[i]), counts[i], shards[i].rows));
  }
  return naming_file(subject, [&] {
    LabelColumn column;
    column.append(map_file(reply.at("file").get<std::string>()), {}, rows);
    return column.labels();
  });
}

}  // namespace hullscope::readers

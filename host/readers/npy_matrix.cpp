#include "host/readers/stored_array.hpp"
#include "hullscope/errors.hpp"
#include "hullscope/npy.hpp"

namespace hullscope {

NpyMatrix::NpyMatrix(const std::filesystem::path& path) try {
  const readers::StoredArray array = readers::open_npy(readers::map_file(path));
  readers::Rows rows = readers::to_rows(array);
  view_ = rows.view;
  storage_ = std::move(rows.storage);
  mapped_ = view_.data == array.values.bytes.data();
} catch (const InvalidInput& error) {
  throw InvalidInput(path.string() + ' ' + error.what());
}

}  // namespace hullscope

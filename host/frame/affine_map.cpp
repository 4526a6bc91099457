#include "host/frame/affine_map.hpp"

#include <algorithm>

#include "host/data/random_rows.hpp"

namespace hullscope::detail {

AffineMap AffineMap::identity(int width, double scale) {
  return {std::vector(width, 0.0), std::vector(width, scale), {}, width, width};
}

AffineMap AffineMap::centring(const Dataset& data) {
  AffineMap map;
  for (const Column& column : data.columns()) map.centre.push_back(column.mean);
  map.scale.assign(data.width(), data.scan_scale());
  map.outputs = map.kept = data.width();
  return map;
}

Mapper::Mapper(Backend& backend, const AffineMap& map)
    : backend_(&backend),
      width_(map.width()),
      shifted_(!map.shift.empty()),
      centred_stride_(round_up(width_ + (shifted_ ? 1 : 0), Backend::dense_padding)),
      mapped_stride_(round_up(map.outputs, Backend::dense_padding)),
      kept_(map.kept),
      centre_(backend, map.centre),
      scale_(backend, map.scale) {
  HULLSCOPE_ASSERT(map.scale.size() == map.centre.size() && map.kept <= map.outputs);
  if (map.matrix.empty()) return;
  HULLSCOPE_ASSERT(map.matrix.size() == map.centre.size() * map.outputs);
  std::vector<double> padded(std::size_t{1} * centred_stride_ * mapped_stride_);
  for (std::size_t c = 0; c < map.centre.size(); ++c) {
    std::copy_n(&map.matrix[c * map.outputs], map.outputs, &padded[c * mapped_stride_]);
  }
  for (std::size_t i = 0; i < map.shift.size(); ++i) {
    padded[map.centre.size() * mapped_stride_ + i] = -map.shift[i];
  }
  matrix_ = Buffer<double>(backend, padded);
}

int Mapper::piece_rows(int rows) const {
  const std::size_t bytes = backend_->budget().bytes_for(Share::piece);
  const std::size_t fit = bytes / (sizeof(double) * std::max(centred_stride_, mapped_stride_));
  // Whole multiples of 128 rows, so that sums are taken in one order whatever the size.
  return static_cast<int>(std::min<std::size_t>(std::max<std::size_t>(fit / 128, 1) * 128, rows));
}

template <class Use>
void Mapper::centre_in_pieces(const RowBlock& rows, Use use) const {
  const int piece = piece_rows(rows.count);
  const Buffer<double> centred(*backend_, std::size_t{1} * piece * centred_stride_);
  for (int first = 0; first < rows.count; first += piece) {
    const int count = std::min(piece, rows.count - first);
    backend_->launch(CentreRows{slice(rows, first, count), centre_.data(), scale_.data(),
                                centred.data(), centred_stride_, shifted_},
                     {count});
    use(centred.data(), first, count);
  }
}

void Mapper::apply(const RowBlock& rows, const CoordinateOutputs& out) const {
  Buffer<double> mapped;
  centre_in_pieces(rows, [&](const double* centred, int first, int count) {
    if (matrix_.size() > 0) {
      if (first == 0) mapped = Buffer<double>(*backend_, std::size_t{1} * count * mapped_stride_);
      backend_->multiply(centred, matrix_.data(), count, centred_stride_, mapped_stride_,
                         mapped.data());
    }
    backend_->launch(
        StoreCoordinates{centred, centred_stride_, matrix_.size() > 0 ? mapped.data() : centred,
                         mapped_stride_, kept_, first, out},
        {count});
  });
}

std::vector<double> Mapper::norms(const RowBlock& rows) const {
  const Buffer<double> lengths(*backend_, rows.count);
  apply(rows, {.norms = lengths.data()});
  return lengths.download();
}

Buffer<double> Mapper::empty_sum() const {
  Buffer<double> sum(*backend_, square<std::size_t>(centred_stride_));
  sum.zero();
  return sum;
}

void Mapper::add_scatter(const RowBlock& rows, const Buffer<double>& sum) const {
  centre_in_pieces(rows, [&](const double* centred, int /*first*/, int count) {
    backend_->gram(centred, count, centred_stride_, sum.data());
  });
}

std::vector<double> Mapper::symmetric(const std::vector<double>& lower) const {
  const std::size_t width = width_;
  std::vector<double> full(width * width);
  for (std::size_t r = 0; r < width; ++r) {
    for (std::size_t c = 0; c <= r; ++c) {
      full[r * width + c] = full[c * width + r] = lower[r * centred_stride_ + c];
    }
  }
  return full;
}

std::vector<double> Mapper::scatter(const RowBlock& rows) const {
  const Buffer<double> sum = empty_sum();
  add_scatter(rows, sum);
  return symmetric(sum.download());
}

std::vector<double> Mapper::scatter(const Dataset& data) const {
  const Buffer<double> sum = empty_sum();
  data.pass("covariance", 0, [&](const RowBlock& rows) { add_scatter(rows, sum); });
  return symmetric(data.collective().sum(sum.download()));
}

Dataset mapped_rows(const Dataset& data, const AffineMap& map, ElementType type) {
  Backend& backend = data.backend();
  const Mapper mapper(backend, map);
  const auto store = [&]<class T>(T* CoordinateOutputs::*output) {
    const std::size_t size = data.rows() * map.kept;
    if (data.source()->is_divided() || !backend.budget().fits(Share::whole, sizeof(T) * size)) {
      const auto values = std::make_shared<std::vector<T>>(mapper.collect(data, output, map.kept));
      return RowStore(backend, {values->data(), data.rows(), map.kept}, data.name(), values);
    }
    const auto values = std::make_shared<Buffer<T>>(backend, size);
    data.pass("projecting", 0, [&](const RowBlock& rows) {
      CoordinateOutputs out;
      out.*output = values->data() + rows.first * map.kept;
      mapper.apply(rows, out);
    });
    return RowStore(backend, {values->data(), data.rows(), map.kept, backend.traits().cuda_device},
                    data.name(), values);
  };
  return {backend,
          type == ElementType::float32 ? store(&CoordinateOutputs::rounded)
                                       : store(&CoordinateOutputs::exact),
          "the projected rows"};
}

std::vector<double> download_rows(Backend& backend, const RowBlock& rows) {
  return download_rows(backend, rows, AffineMap::identity(rows.width));
}

std::vector<double> download_sample(const Dataset& data, int count) {
  const std::vector<std::int64_t> rows = random_sample(data.rows(), count);
  const std::size_t size = data.backend().batch_size(std::ssize(rows), 2 * data.stored_bytes());
  std::vector<double> values;
  for (std::size_t first = 0; first < rows.size(); first += size) {
    const HeldRows part = data.take({&rows[first], std::min(size, rows.size() - first)});
    const std::vector<double> more = download_rows(data.backend(), part.block);
    values.insert(values.end(), more.begin(), more.end());
  }
  return values;
}

std::vector<double> download_rows(Backend& backend, const RowBlock& rows, const AffineMap& map) {
  const int width = map.kept;
  const Mapper mapper(backend, map);
  std::vector<double> values(std::size_t{1} * rows.count * width);
  const int size = backend.batch_size(rows.count, 2 * sizeof(double) * width);
  for (int first = 0; first < rows.count; first += size) {
    const RowBlock part = slice(rows, first, std::min(size, rows.count - first));
    const Buffer<double> held(backend, std::size_t{1} * part.count * width);
    mapper.apply(part, {.exact = held.data()});
    backend.copy(&values[std::size_t{1} * first * width], held.data(),
                 sizeof(double) * held.size());
  }
  return values;
}

}  // namespace hullscope::detail

#include "tests/support/hull_oracles.hpp"

#include <glpk.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <numeric>
#include <stdexcept>

namespace hullscope::test {
namespace {

/// The u that minimises |u * rows - target|, by modified Gram-Schmidt. The rows are independent.
std::vector<double> least_squares(const Matrix& rows, const Matrix& target) {
  const int count = rows.rows;
  Matrix basis = stack(rows, target);
  Matrix overlap(count, count + 1);
  for (int i = 0; i < count; ++i) {
    const double square = dot(basis.row(i), basis.row(i));
    for (int j = i + 1; j <= count; ++j) {
      overlap(i, j) = dot(basis.row(i), basis.row(j)) / square;
      for (int c = 0; c < basis.columns; ++c) basis(j, c) -= overlap(i, j) * basis(i, c);
    }
  }
  std::vector<double> solution(count);
  for (int i = count - 1; i >= 0; --i) {
    solution[i] = overlap(i, count);
    for (int j = i + 1; j < count; ++j) solution[i] -= overlap(i, j) * solution[j];
  }
  return solution;
}

/// Moves `weights` of the `active` rows to their least-squares values, dropping each row whose
/// weight reaches 0 on the way.
void settle(const Matrix& rows, const Matrix& target, std::vector<int>& active,
            std::vector<double>& weights) {
  while (true) {
    const std::vector<double> goal = least_squares(select(rows, active), target);
    double step = 1;
    int blocking = -1;
    for (int i = 0; i < std::ssize(goal); ++i) {
      if (goal[i] >= 0 || weights[i] / (weights[i] - goal[i]) > step) continue;
      step = weights[i] / (weights[i] - goal[i]);
      blocking = i;
    }
    for (int i = 0; i < std::ssize(goal); ++i) weights[i] += step * (goal[i] - weights[i]);
    if (blocking < 0) return;
    active.erase(active.begin() + blocking);
    weights.erase(weights.begin() + blocking);
  }
}

/// The u >= 0 that minimises |u * rows - target|, for rows of length about 1.
Matrix non_negative_least_squares(const Matrix& rows, const Matrix& target) {
  std::vector<int> active;
  std::vector<double> weights;
  for (int iteration = 0; iteration < 1000 * rows.columns; ++iteration) {
    Matrix solution(1, rows.rows);
    for (int i = 0; i < std::ssize(active); ++i) solution(0, active[i]) = weights[i];
    const Matrix gains = rows * transposed(target - solution * rows);
    const auto best = std::ranges::max_element(gains.values);
    if (*best < 1e-13) return solution;
    active.push_back(static_cast<int>(best - gains.values.begin()));
    weights.push_back(0);
    settle(rows, target, active, weights);
  }
  throw std::runtime_error("non-negative least squares did not converge");
}

/// For each target, the w >= 0 with w * rows = target that minimises w . costs; NaN if none does.
Matrix cheapest_weights(const Matrix& rows, Row costs, const Matrix& targets) {
  // GLPK counts from 1.
  const Matrix padded = beside(Matrix(rows.rows, 1), rows);
  const std::unique_ptr<glp_prob, void (*)(glp_prob*)> owner(glp_create_prob(), glp_delete_prob);
  glp_prob* problem = owner.get();
  glp_add_rows(problem, rows.columns);
  glp_add_cols(problem, rows.rows);
  std::vector<int> positions(rows.columns + 1);
  std::iota(positions.begin(), positions.end(), 0);
  for (int i = 0; i < rows.rows; ++i) {
    glp_set_col_bnds(problem, i + 1, GLP_LO, 0, 0);
    glp_set_obj_coef(problem, i + 1, costs[i]);
    glp_set_mat_col(problem, i + 1, rows.columns, positions.data(), padded.row(i).data());
  }
  glp_smcp settings;
  glp_init_smcp(&settings);
  settings.msg_lev = GLP_MSG_OFF;
  settings.meth = GLP_DUALP;
  settings.tol_bnd = settings.tol_dj = 1e-9;

  Matrix weights(targets.rows, rows.rows);
  for (int q = 0; q < targets.rows; ++q) {
    for (int c = 0; c < rows.columns; ++c) {
      glp_set_row_bnds(problem, c + 1, GLP_FX, targets(q, c), targets(q, c));
    }
    const int status = glp_simplex(problem, &settings) == 0 ? glp_get_status(problem) : GLP_UNDEF;
    if (status != GLP_OPT && status != GLP_NOFEAS) throw std::runtime_error("GLPK failed");
    for (int i = 0; i < rows.rows; ++i) {
      weights(q, i) = status == GLP_OPT ? glp_get_col_prim(problem, i + 1) : std::nan("");
    }
  }
  return weights;
}

}  // namespace

std::vector<double> glpk_gauges(const Matrix& train, const Matrix& queries) {
  const Matrix centre = centroid(train);
  const Matrix ones = Matrix(train.rows, 1) + 1.0;
  std::vector<double> gauges =
      (cheapest_weights(train - centre, ones.values, queries - centre) * ones).values;
  for (double& gauge : gauges) {
    if (std::isnan(gauge)) gauge = std::numeric_limits<double>::infinity();
  }
  return gauges;
}

Matrix glpk_delaunay_weights(const Matrix& train, const Matrix& queries) {
  std::vector<double> costs(train.rows);
  for (int i = 0; i < train.rows; ++i) costs[i] = dot(train.row(i), train.row(i));
  const auto with_one = [](const Matrix& x) { return beside(x, Matrix(x.rows, 1) + 1.0); };
  return cheapest_weights(with_one(train), costs, with_one(queries));
}

std::vector<Status> glpk_membership(const Matrix& train, const Matrix& queries) {
  std::vector<Status> status;
  for (const double gauge : glpk_gauges(train, queries)) {
    status.push_back(gauge <= 1 ? Status::inside : Status::outside);
  }
  return status;
}

Matrix boundary_points(const Matrix& train, const Matrix& queries) {
  const std::vector<double> gauges = glpk_gauges(train, queries);
  Matrix rays = queries - centroid(train);
  for (int q = 0; q < rays.rows; ++q) {
    for (int c = 0; c < rays.columns; ++c) rays(q, c) /= gauges[q];
  }
  return rays + centroid(train);
}

double distance_to_hull(const Matrix& train, Row query) {
  // If u >= 0 minimises |sum(u_i (x_i - q))|^2 + (sum(u) - 1)^2, then u / sum(u) are the weights of
  // the nearest point.
  Matrix point(1, train.columns);
  std::ranges::copy(query, point.values.begin());
  const Matrix offsets = train - point;
  const double scale = std::sqrt(dot(offsets.values, offsets.values) / train.rows);
  if (scale == 0) return 0;
  const Matrix weights =
      non_negative_least_squares(beside(offsets * (1 / scale), Matrix(train.rows, 1) + 1.0),
                                 beside(Matrix(1, train.columns), identity(1)));
  const Matrix gap = weights * offsets;
  return std::sqrt(dot(gap.values, gap.values)) /
         std::accumulate(weights.values.begin(), weights.values.end(), 0.0);
}

}  // namespace hullscope::test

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

}  // namespace

std::vector<double> glpk_gauges(const Matrix& train, const Matrix& queries) {
  // Minimise sum(w) subject to sum(w_i (x_i - c)) = q - c and w >= 0. GLPK counts from 1.
  const Matrix centre = centroid(train);
  const Matrix padded = beside(Matrix(train.rows, 1), train - centre);
  const std::unique_ptr<glp_prob, void (*)(glp_prob*)> owner(glp_create_prob(), glp_delete_prob);
  glp_prob* problem = owner.get();
  glp_add_rows(problem, train.columns);
  glp_add_cols(problem, train.rows);
  std::vector<int> positions(train.columns + 1);
  std::iota(positions.begin(), positions.end(), 0);
  for (int i = 0; i < train.rows; ++i) {
    glp_set_col_bnds(problem, i + 1, GLP_LO, 0, 0);
    glp_set_obj_coef(problem, i + 1, 1);
    glp_set_mat_col(problem, i + 1, train.columns, positions.data(), padded.row(i).data());
  }
  glp_smcp settings;
  glp_init_smcp(&settings);
  settings.msg_lev = GLP_MSG_OFF;
  settings.meth = GLP_DUALP;
  settings.tol_bnd = settings.tol_dj = 1e-9;

  std::vector<double> gauges;
  for (int q = 0; q < queries.rows; ++q) {
    for (int c = 0; c < train.columns; ++c) {
      const double value = queries(q, c) - centre(0, c);
      glp_set_row_bnds(problem, c + 1, GLP_FX, value, value);
    }
    const int status = glp_simplex(problem, &settings) == 0 ? glp_get_status(problem) : GLP_UNDEF;
    if (status != GLP_OPT && status != GLP_NOFEAS) throw std::runtime_error("GLPK failed");
    gauges.push_back(status == GLP_OPT ? glp_get_obj_val(problem)
                                       : std::numeric_limits<double>::infinity());
  }
  return gauges;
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

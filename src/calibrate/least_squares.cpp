#include "calibrate/least_squares.hpp"

#include <unsupported/Eigen/NonLinearOptimization>

namespace tutti::calibrate {
namespace {

// Wide enough to step over the kinks that a simulated time has.
constexpr double slope_step = 0.05;

// In offsets from the start, so that the length of the first step does not depend on units.
struct SquaresProblem {
  int values() const { return static_cast<int>(last_residuals.size()); }

  std::vector<double> point_at(const Eigen::VectorXd& offset) const {
    std::vector<double> point = start;
    Eigen::VectorXd::Map(point.data(), offset.size()) += offset;
    return point;
  }

  int operator()(const Eigen::VectorXd& offset, Eigen::VectorXd& result) {
    if (const std::vector<double> point = point_at(offset); point != last_point) {
      last_residuals = residuals(last_point = point);
    }
    result = Eigen::VectorXd::Map(last_residuals.data(), values());
    return 0;
  }

  int df(const Eigen::VectorXd& offset, Eigen::MatrixXd& slopes) {
    Eigen::VectorXd here;
    Eigen::VectorXd there;
    (*this)(offset, here);
    for (Eigen::Index i = 0; i < offset.size(); ++i) {
      (*this)(offset + slope_step * Eigen::VectorXd::Unit(offset.size(), i), there);
      slopes.col(i) = (there - here) / slope_step;
    }
    return 0;
  }

  const Residuals& residuals;
  std::vector<double> start;
  std::vector<double> last_point = start;
  std::vector<double> last_residuals = residuals(start);
};

}  // namespace

void minimise_squares(const Residuals& residuals, std::vector<double>& point, int steps) {
  SquaresProblem problem{residuals, point};
  Eigen::VectorXd offset = Eigen::VectorXd::Zero(std::ssize(point));
  Eigen::LevenbergMarquardt<SquaresProblem> solver(problem);
  solver.useExternalScaling = true;
  solver.diag = Eigen::VectorXd::Ones(offset.size());
  solver.parameters.factor = 2;
  solver.parameters.ftol = 2e-3;
  solver.parameters.maxfev = 3 * steps;
  solver.minimizeInit(offset);
  while (steps-- > 0 && solver.minimizeOneStep(offset) == Eigen::LevenbergMarquardtSpace::Running) {
  }
  point = problem.point_at(offset);
}

}  // namespace tutti::calibrate

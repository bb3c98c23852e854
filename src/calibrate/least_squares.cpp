#include "calibrate/least_squares.hpp"

#include <unsupported/Eigen/NonLinearOptimization>

namespace tutti::calibrate {
namespace {

// As Eigen's solver wants it. Its own differences shrink with a coordinate, which suits no logarithm.
struct SquaresProblem {
  int values() const { return count; }

  int operator()(const Eigen::VectorXd& point, Eigen::VectorXd& result) const {
    result = Eigen::VectorXd::Map(residuals({point.begin(), point.end()}).data(), count);
    return 0;
  }

  int df(const Eigen::VectorXd& point, Eigen::MatrixXd& slopes) const {
    constexpr double step = 1e-4;
    Eigen::VectorXd here;
    Eigen::VectorXd there;
    (*this)(point, here);
    for (Eigen::Index i = 0; i < point.size(); ++i) {
      (*this)(point + step * Eigen::VectorXd::Unit(point.size(), i), there);
      slopes.col(i) = (there - here) / step;
    }
    return 0;
  }

  const Residuals& residuals;
  int count;
};

}  // namespace

std::vector<double> least_squares(const Residuals& residuals, std::size_t dimensions) {
  SquaresProblem problem{residuals, static_cast<int>(residuals(std::vector<double>(dimensions)).size())};
  Eigen::VectorXd point = Eigen::VectorXd::Zero(static_cast<Eigen::Index>(dimensions));
  Eigen::LevenbergMarquardt<SquaresProblem> solver(problem);
  solver.useExternalScaling = true;
  solver.diag = Eigen::VectorXd::Ones(point.size());
  solver.parameters.factor = 1;
  solver.parameters.ftol = 1e-4;
  solver.parameters.maxfev = 40;
  solver.minimize(point);
  return {point.begin(), point.end()};
}

}  // namespace tutti::calibrate

#pragma once

#include "calibrate/fit.hpp"

namespace tutti::calibrate {

// How well the fit predicts the rows that it used and those that it did not, with the worst of them and the notes.
std::string fit_report(const Fit& fit, std::span<const Measurement> rows);

}  // namespace tutti::calibrate

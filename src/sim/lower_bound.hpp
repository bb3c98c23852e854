#pragma once

#include "sim/predict.hpp"

namespace tutti::inline sim {

// A time that predict() cannot beat, from each rank's steps taken alone and the bytes that each link must carry.
// It stops as soon as the bound passes `options.limit` or the messages pass `options.most_messages`, which for a
// hopeless algorithm is mostly after one rank. `messages` are those counted so far.
Prediction lower_bound(const Platform& platform, const Placement& placement, const Plan& plan, Bytes bytes,
                       const PredictOptions& options = {});

}  // namespace tutti::inline sim

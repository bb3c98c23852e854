#pragma once

#include "support/team.hpp"
#include "tune/request.hpp"

namespace tutti::tune {

// What a call's gain over the default rests on.
enum class Basis : std::uint8_t {
  measured,   // rows time both the pick and the default, at this very job and size
  predicted,  // a model gives at least one of the two times
  none,       // the default that the user has is neither measured nor modelled
};

// One row of the result.
struct TunedCall {
  TuningCase tuning_case;
  Bytes bytes = 0;
  Timed pick;
  std::map<std::string, Seconds> defaults;  // by selector; those that the request wanted
  Basis basis = Basis::predicted;
  bool is_estimated = false;  // the pick has too many messages to be simulated
};

struct CheckedRow {
  calibrate::Measurement measurement;
  Seconds simulated = 0;  // before any correction
};

struct Tuning {
  std::string cluster;   // in a few words
  std::string accuracy;  // lines on the error of a calibrated platform, if the times rest on that alone
  std::string baseline;  // the selector that stands for the default
  std::vector<Outcome> outcomes;
  std::vector<TunedCall> calls;  // with commutative operations
  std::vector<CheckedRow> checked;
  std::vector<std::string> notes;
  std::vector<std::string> measuring_commands;  // for the calls at which only the default was timed
};

// The result depends on the request alone, and on the real machine if it has a launcher. Every process of
// the team gets it. Throws InputError.
Tuning tune(const TuneRequest& request, Team& team = alone());

}  // namespace tutti::tune

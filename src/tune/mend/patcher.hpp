#pragma once

#include <deque>

#include "tune/mend/referee.hpp"
#include "tune/mend/sampler.hpp"

namespace tutti::tune {

// An exception to the rules.
struct Patch {
  Region region;
  Spec spec;
};

// How the probes fare against the best rival.
struct Losses {
  std::size_t count = 0;  // of those that lose more than the tolerance
  double worst = 1;       // as a ratio of times, among those
};

// Finds a few patches for one collective, under which no probe loses more than the tolerance to the best rival.
class Patcher {
 public:
  Patcher(Collective collective, const CollectiveRules& rules, const Region& whole, const Sampler& sampler,
          Referee& referee, double tolerance);

  void add(const Probe& probe);
  // Deals with the worst loss that it has not tried yet, and adds probes around the patch. False if there is none.
  bool patch_worst();

  std::size_t probes() const { return records_.size(); }
  Losses losses() const;
  // A later one overrides an earlier.
  const std::vector<Patch>& patches() const { return patches_; }

 private:
  using SpecId = std::size_t;  // a position in specs_

  // A time that was sought up to a limit, and is `never` if it is above.
  struct Sought {
    Seconds seconds = never;
    Seconds limit = -1;
  };
  struct Record {
    Probe probe;
    Region place;
    Seconds now = never;  // under the rules and the patches so far
    Sought rival;
    std::map<SpecId, Sought> times;
    bool was_tried = false;
  };
  struct Draft {
    SpecId spec;
    Region region;
  };

  SpecId id_of(const Spec& spec);
  Seconds time(Record& record, SpecId spec, Seconds limit);
  Seconds rival_time(Record& record, Seconds limit);
  double loss(const Record& record) const;
  bool suits(Record& record, SpecId spec);
  std::vector<Record*> records_in(const Region& region, const std::optional<Region>& except = {});
  Record* first_misfit(std::vector<Record*> records, SpecId spec);
  double slowdown(const std::vector<Record*>& records, SpecId spec);

  std::vector<Record*> losses_around(const Record& seed);
  std::vector<SpecId> contenders(Record& seed);
  std::optional<Draft> gather_losses(const Region& start, SpecId spec, std::span<Record* const> losing);
  std::optional<Draft> best_draft(Record& seed);
  void stretch(Draft& draft);

  Collective collective_;
  const CollectiveRules& rules_;
  Region whole_;
  const Sampler& sampler_;
  Referee& referee_;
  double allowed_loss_;
  double comfortable_loss_;
  std::vector<Spec> specs_;
  std::deque<Record> records_;
  std::set<Probe> probed_;
  std::vector<Patch> patches_;
};

}  // namespace tutti::tune

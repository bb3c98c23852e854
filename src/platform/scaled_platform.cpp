#include "platform/scaled_platform.hpp"

namespace tutti::inline platform {
namespace {

class ScaledPlatform final : public Platform {
 public:
  ScaledPlatform(std::unique_ptr<Platform> original, LinkScale scale)
      : Platform(*original), original_(std::move(original)), scale_(scale) {
    model.rank_network_bandwidth *= scale.bandwidth;
    model.burst_refill *= scale.bandwidth;
    model.rank_memory_bandwidth *= scale.bandwidth;
  }

  HostId host_count() const override { return original_->host_count(); }
  Host host(HostId host) const override { return original_->host(host); }
  std::string host_name(HostId host) const override { return original_->host_name(host); }
  std::optional<HostId> find_host(std::string_view host) const override { return original_->find_host(host); }

  LinkId link_count() const override { return original_->link_count(); }
  Link link(LinkId id) const override {
    Link link = original_->link(id);
    link.latency *= scale_.latency;
    link.bandwidth *= scale_.bandwidth;
    return link;
  }
  std::string link_name(LinkId link) const override { return original_->link_name(link); }

  void append_route(HostId from, HostId to, std::vector<LinkId>& links) const override {
    original_->append_route(from, to, links);
  }

 private:
  std::unique_ptr<Platform> original_;
  LinkScale scale_;
};

}  // namespace

std::unique_ptr<Platform> scaled(std::unique_ptr<Platform> platform, LinkScale scale) {
  if (scale == LinkScale()) return platform;
  return std::make_unique<ScaledPlatform>(std::move(platform), scale);
}

}  // namespace tutti::inline platform

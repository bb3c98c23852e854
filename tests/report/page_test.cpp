#include <unistd.h>

#include "harness/harness.hpp"
#include "report/diagnosis_text.hpp"
#include "report/run_page.hpp"

namespace tutti::report {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

const std::string markup = "<img src=x onerror=\"document.title='ran'\"></td></table>";

// Every text that a program can supply is markup, and too long as well.
Profile large_profile() {
  constexpr Rank ranks = 4096;
  Diagnosis diagnosis{.seconds = 3, .time = {1, 1, 1}, .by_rank = std::vector<TimeSplit>(ranks, {1, 1, 1})};
  for (int site = 0; site < 500; ++site)
    diagnosis.sites.push_back({{"MPI_Send", markup + "\x1b[2J" + std::string(300, 'x')}, 7, {1e-3, 1e-3, 1e-3}});
  for (Rank rank = 0; rank < ranks; ++rank) {
    diagnosis.causes.push_back({rank, to_size(rank % 500), 0.1});
    diagnosis.critical_path.push_back({rank, to_size(rank % 500), Activity::computing, 3.0 / ranks});
  }
  diagnosis.what_if = {{{"balance " + markup, "", 1}}, 1};
  return {.ranks = ranks, .simulated_seconds = 3, .diagnosis = diagnosis};
}

TEST(Summary, KeepsAProgramsNamesShortAndHarmless) {
  const std::string summary = run_summary(large_profile());
  EXPECT_THAT(summary, Not(HasSubstr("\x1b")));
  EXPECT_LT(summary.size(), 1500U);
}

TEST(Page, StaysReadableAndInertInABrowser) {
  if (testing::run_command({"sh", "-c", "command -v chromium"}).status != 0) GTEST_SKIP() << "no chromium on PATH";
  const RunAccount account{
      .ranks_per_bin = 64, .traffic = std::vector(64, std::vector<Bytes>(64, 1)), .busiest_links = {{markup, 1, 1}}};
  const std::string page = run_page(markup, large_profile(), &account);
  EXPECT_LT(page.size(), 2'000'000U);
  const std::string probe = R"(<script>addEventListener('load', () => {
    const all = selector => [...document.querySelectorAll(selector)];
    const shown = () => all('tr').filter(row => row.checkVisibility()).length;
    const folded = shown();
    const tall = document.documentElement.scrollHeight;
    all('summary')[0].click();
    const fits = element => element.scrollWidth <= element.clientWidth;
    document.title += JSON.stringify({
      images: all('img').length, loads: performance.getEntriesByType('resource').length,
      fits: fits(document.documentElement) && all('section').every(fits), short: folded < 40 && tall < 12000,
      unfolds: shown() > folded, bars: all('svg')[0].querySelectorAll('rect').length,
      text: document.body.innerText.includes('MPI_Send at <img src=x')});
  })</script>)";

  const testing::TemporaryFolder folder;
  std::vector<std::string> words = {"chromium",
                                    "--headless",
                                    "--disable-gpu",
                                    "--disable-quic",
                                    "--no-first-run",
                                    "--disable-background-networking",
                                    "--disable-component-update",
                                    "--disable-sync",
                                    "--host-resolver-rules=MAP * ~NOTFOUND",
                                    "--user-data-dir=" + folder.path("browser"),
                                    "--window-size=1280,900",
                                    "--dump-dom",
                                    "file://" + folder.write("run.html", page + probe)};
  if (geteuid() == 0) words.emplace_back("--no-sandbox");  // without which it does not start as root
  const std::string document = testing::run_command(words).out;
  EXPECT_THAT(document.substr(0, document.find("<style>")),
              HasSubstr(R"(<title>Tutti run{"images":0,"loads":0,"fits":true,"short":true,"unfolds":true,)"
                        R"("bars":192,"text":true}</title>)"));
}

}  // namespace
}  // namespace tutti::report

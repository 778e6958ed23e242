// The compiled passes and the manual's tables, against the list of passes.
#include "support/catch.hpp"

#include <algorithm>
#include <cstddef>
#include <fstream>
#include <iterator>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/ascend/op_support.hpp>
#include <npufuse/ascend/settings.hpp>
#include <npufuse/compiled/detail/ascend_passes.hpp>
#include <npufuse/compiled/ops.hpp>
#include <npufuse/compiled/passes.hpp>

namespace {

namespace nf = npufuse;
using names = std::set<std::string>;
using row = std::vector<std::string>;

static_assert(nf::ascend::settings{.soc = nf::ascend::soc{"Ascend950"}}.has_kernel("SoftmaxGradExt"));
static_assert(!nf::ascend::settings{.soc = nf::ascend::soc{"Ascend910B"}}.has_kernel("SoftmaxGradExt"));
static_assert(!nf::ascend::settings{}.has_kernel("SoftmaxGradExt"));

/// The cells of the first table under `heading`, starting with its row of titles.
std::vector<row> table_in(const std::string& page, std::string_view heading) {
  std::ifstream file(NPUFUSE_TEST_DATA "/../../docs/" + page);
  std::string line;
  while (std::getline(file, line) && line != heading) continue;
  std::vector<row> rows;
  while (std::getline(file, line) && (rows.empty() || line.starts_with('|'))) {
    if (!line.starts_with("| ")) continue;
    row& cells = rows.emplace_back();
    for (std::size_t at = 0, next = 0; (next = line.find(" |", at)) != std::string::npos; at = next + 1)
      cells.push_back(line.substr(at + 2, next - at - 2));
  }
  REQUIRE(rows.size() > 1);
  return rows;
}

/// The words of a cell that stand in backquotes.
names quoted_in(const std::string& cell) {
  names found;
  for (std::size_t open = 0, close = 0; (open = cell.find('`', close)) != std::string::npos; ++close) {
    close = cell.find('`', open + 1);
    REQUIRE(close != std::string::npos);
    found.insert(cell.substr(open + 1, close - open - 1));
  }
  return found;
}

/// How the table of kernels words what `chip` can do with `op`.
std::string support_cell(const nf::ascend::soc& chip, const std::string& op) {
  if (!nf::ascend::can_run(chip, op)) return nf::ascend::why_unsupported(chip, op) ? "no" : "not known";
  const auto runs = [&](nf::element_type element) { return nf::ascend::can_run(chip, op, element); };
  const bool has_floats = std::ranges::all_of(nf::detail::device_floats, runs);
  std::string listed;
  for (int number = 1; number < 256; ++number) {
    const auto element = static_cast<nf::element_type>(number);
    if (runs(element) && !(has_floats && nf::detail::is_device_float(element)))
      listed.append(listed.empty() ? "" : ", ").append(to_string(element));
  }
  if (!has_floats) return listed;
  return listed.empty() ? "yes" : "yes, and " + listed;
}

}  // namespace

TEST_CASE("Each family's function adds its passes, by stage and then in the list's order") {
  using nf::detail::pass_family;
  for (const auto& [family, add] : {std::pair{pass_family::cann, &nf::compiled::add_all_cann_passes},
                                    std::pair{pass_family::ascend, &nf::compiled::add_ascend_passes},
                                    std::pair{pass_family::transfer, &nf::compiled::add_transfer_pass}}) {
    const auto all = nf::detail::compiled_pass_facts();
    std::vector listed(all.begin(), all.end());
    std::ranges::stable_sort(listed, {}, &nf::detail::pass_facts::stage);
    std::vector<std::string> expected;
    for (const nf::detail::pass_facts& facts : listed) {
      if (facts.family == family) expected.emplace_back(facts.name);
    }
    nf::compiled::pipeline passes;
    add(passes);
    std::vector<std::string> added;
    for (const auto& pass : passes.passes()) added.push_back(pass.info.name);
    CHECK(added == expected);
  }
}

TEST_CASE("Each op that has a kernel is defined") {
  const auto ops = nf::compiled::ops();
  for (const nf::detail::pass_facts& facts : nf::detail::ascend_pass_facts) {
    for (const nf::detail::op_support& kernel : facts.support) {
      CAPTURE(kernel.op);
      CHECK(ops->find(kernel.op) != nullptr);
      CHECK(nf::compiled::can_run(*nf::ascend::parse_soc(kernel.socs[0]), kernel.op, kernel.elements[0]));
    }
  }
  CHECK(!nf::compiled::can_run({}, "SoftmaxGradExt"));
}

TEST_CASE("The manual lists each Ascend pass with its stage, its SoCs, its origin and its length") {
  const auto listed = nf::detail::compiled_pass_facts();
  const std::vector<row> rows = table_in("ascend.md", "## The passes");
  REQUIRE(rows[0] == row{"Pass", "Stage", "SoC", "File", "Lines", "In CANN"});
  CHECK(rows.size() - 1 == listed.size());
  for (const nf::detail::pass_facts& facts : listed) {
    const std::string name(facts.name);
    CAPTURE(name);
    const auto found = std::ranges::find_if(rows, [&](const row& cells) { return quoted_in(cells[0]) == names{name}; });
    REQUIRE(found != rows.end());
    const row& cells = *found;
    CHECK(quoted_in(cells.at(1)) == names{std::string(to_string(facts.stage))});
    CHECK((cells.at(5) != "no") == (facts.family == nf::detail::pass_family::cann));

    const std::string& socs = cells.at(2);
    CHECK((socs == "not needed") == (facts.family == nf::detail::pass_family::transfer));
    for (const nf::ascend::soc& chip : nf::ascend::known_socs()) {
      const bool runs = facts.support.empty() ? facts.runs_on == nullptr || facts.runs_on(chip)
                                              : nf::ascend::can_run(chip, facts.support[0].op);
      const bool is_named = quoted_in(socs).contains(std::string(chip.short_name));
      CAPTURE(chip.short_name);
      CHECK(runs == (socs.starts_with("any") || socs == "not needed" ? !is_named : is_named));
    }

    const std::size_t link = cells.at(3).find("(../") + 1;
    std::ifstream file(NPUFUSE_TEST_DATA "/../" + cells[3].substr(link, cells[3].size() - link - 1));
    const std::string source(std::istreambuf_iterator<char>(file), {});
    CHECK(source.find('"' + name + '"') != std::string::npos);
    CHECK(cells.at(4) == std::to_string(std::ranges::count(source, '\n')));
    if (cells[3].find("/cann/") != std::string::npos) CHECK(std::ranges::count(source, '\n') <= 60);
  }
}

TEST_CASE("The manual says of each op what each SoC can do with it") {
  const std::vector<row> rows = table_in("devices.md", "## Op support");
  const row& titles = rows[0];
  REQUIRE(titles.back() == "Others");
  names documented;
  for (std::size_t i = 1; i < rows.size(); ++i) {
    for (const std::string& op : quoted_in(rows[i][0])) {
      documented.insert(op);
      for (const nf::ascend::soc& chip : nf::ascend::known_socs()) {
        const std::string family(chip.short_name);
        CAPTURE(op, family);
        std::size_t column = 1;
        while (column + 1 < titles.size() && !quoted_in(titles[column]).contains(family)) ++column;
        CHECK(rows[i].at(column) == support_cell(chip, op));
      }
    }
  }
  names listed;
  for (const nf::detail::pass_facts& facts : nf::detail::ascend_pass_facts) {
    for (const nf::detail::op_support& kernel : facts.support) listed.emplace(kernel.op);
  }
  CHECK(documented == listed);
}

#include "findings.hpp"

#include <algorithm>
#include <iomanip>
#include <map>
#include <ostream>

#include <nlohmann/json.hpp>

#include <npufuse/core/text.hpp>

namespace opt {
namespace {

/// The engine's reasons say what is wrong. Those of the shipped rules say what had to hold.
bool names_a_requirement(npufuse::refusal_kind kind) {
  return kind == npufuse::refusal_kind::guard || kind == npufuse::refusal_kind::declined;
}

void print_table(std::ostream& out, const std::vector<npufuse::pass_report>& passes) {
  int width = 0;
  std::size_t idle = 0;
  for (const auto& pass : passes) {
    if (pass.matched != 0) width = std::max(width, static_cast<int>(pass.name.size()));
    idle += pass.matched == 0 ? 1 : 0;
  }
  const auto row = [&](const std::string& name, const auto& matched, const auto& applied) {
    out << std::left << std::setw(width) << name << std::right << std::setw(9) << matched << std::setw(9) << applied
        << '\n';
  };
  if (width != 0) row("Pass", "Matched", "Applied");
  for (const auto& pass : passes) {
    if (pass.matched != 0) row(pass.name, pass.matched, pass.applied);
    for (const npufuse::refusal_count& refused : pass.refusals) {
      out << "  " << refused.count << (names_a_requirement(refused.kind) ? " declined; required: " : " declined: ")
          << npufuse::printable(refused.reason) << '\n';
    }
  }
  if (idle != 0)
    out << idle << (width != 0 ? " other" : "") << (idle == 1 ? " pass" : " passes") << " matched nothing.\n";
}

void print_ops(std::ostream& out, const findings& found) {
  std::map<std::string, std::pair<std::size_t, std::size_t>> rows;
  std::pair<std::size_t, std::size_t> total;
  for (const auto& [op, count] : found.ops_before.all) total.first += rows[op].first = count;
  for (const auto& [op, count] : found.ops_after.all) total.second += rows[op].second = count;
  std::erase_if(rows, [](const auto& row) { return row.second.first == row.second.second; });
  int width = 0;
  for (const auto& [op, counts] : rows) width = std::max(width, static_cast<int>(npufuse::printable(op).size()));
  const auto row = [&](const std::string& name, const auto& before, const auto& after) {
    out << std::left << std::setw(std::max(width, 2)) << name << std::right << std::setw(9) << before << std::setw(9)
        << after << '\n';
  };
  if (!rows.empty()) row("Op", "Before", "After");
  for (const auto& [op, counts] : rows) row(npufuse::printable(op), counts.first, counts.second);
  out << "Ops, without constants: " << total.first << " -> " << total.second << '\n';
}

void print_checks(std::ostream& out, const npufuse::verify::tally& checks) {
  std::size_t unverified = 0;
  for (const auto& [reason, count] : checks.unverified) unverified += count;
  out << "Verification: " << checks.passed << " passed, " << checks.failed.size() << " failed, " << unverified
      << " unverified.\n";
  if (checks.reduced != 0) out << "  " << checks.reduced << " passed at reduced sizes\n";
  for (const auto& [reason, count] : checks.unverified)
    out << "  " << count << " unverified: " << npufuse::printable(reason) << '\n';
}

}  // namespace

void print_summary(std::ostream& out, const findings& found) {
  print_table(out, found.run.passes);
  print_ops(out, found);
  out << "Nodes: " << found.nodes_before << " -> " << found.nodes_after << '\n';
  if (found.checks) print_checks(out, *found.checks);
  for (const std::string& note : found.notes) out << note << '\n';
}

void print_explanation(std::ostream& out, const findings& found, const std::string& pass) {
  const auto ran = std::ranges::find(found.run.passes, pass, &npufuse::pass_report::name);
  if (ran == found.run.passes.end()) {
    out << '\n' << pass << " did not run, so there is nothing to explain.\n";
    return;
  }
  if (ran->misses.empty()) {
    out << '\n' << pass << " has no near miss: no node that it left could be the root of one of its patterns.\n";
    return;
  }
  out << "\nNearest misses of " << pass << ":\n";
  for (const npufuse::near_miss& miss : ran->misses) {
    out << "  " << miss.rule << " at " << miss.root << '\n';
    if (!miss.part.empty()) out << "    in        " << miss.part << '\n';
    out << "    expected  " << miss.expected << '\n';
    if (!miss.found.empty()) out << "    found     " << miss.found << '\n';
  }
  if (ran->misses.size() >= 10) out << "Only the nearest " << ran->misses.size() << " are shown.\n";
}

std::string report_json(const findings& found) {
  using json = nlohmann::ordered_json;
  json report;
  report["nodes_before"] = found.nodes_before;
  report["nodes_after"] = found.nodes_after;
  report["ops_before"] = found.ops_before.all;
  report["ops_after"] = found.ops_after.all;
  report["passes"] = json::array();
  for (const auto& pass : found.run.passes) {
    json& entry = report["passes"].emplace_back();
    entry["name"] = pass.name;
    entry["matched"] = pass.matched;
    entry["applied"] = pass.applied;
    entry["declined"] = json::object();
    for (const auto& [reason, count] : pass.declined) entry["declined"][reason] = count;
  }
  if (found.checks) {
    json& checks = report["verification"];
    checks["passed"] = found.checks->passed;
    checks["reduced"] = found.checks->reduced;
    checks["failed"] = found.checks->failed;
    checks["unverified"] = json::object();
    for (const auto& [reason, count] : found.checks->unverified) checks["unverified"][reason] = count;
  }
  if (found.run.failure) report["failure"] = found.run.failure->message;
  return report.dump(2, ' ', false, json::error_handler_t::replace) + '\n';
}

}  // namespace opt

#include "job.hpp"

#include <algorithm>

#include <npufuse/compiled/ops.hpp>
#include <npufuse/compiled/verify.hpp>
#include <npufuse/ir/dot.hpp>

#include "progress.hpp"

namespace opt {
namespace {

namespace nf = npufuse;

/// The steps of evaluation that `--verify` may take in all: a few seconds' worth.
constexpr double verification_budget = 1e8;

void count_unsupported(const nf::ir::graph& graph, const nf::ascend::soc& chip,
                       std::map<std::string, std::size_t>& counts) {
  for (const nf::ir::node node : graph.nodes()) {
    if (graph.outputs(node).size() != 0) {
      const nf::element_type element = graph.type_of(graph.outputs(node)[0]).element;
      if (const auto why = nf::compiled::why_unsupported(chip, graph.op_name(node), element)) ++counts[*why];
    }
    for (const auto& body : graph.bodies(node)) count_unsupported(*body, chip, counts);
  }
}

/// How many more rewrites CANN's own guards would let through, found by running them on a copy.
std::size_t left_to_cann(const job& work, const nf::ir::graph& graph, const nf::pipeline_report& done) {
  const auto declined = [&](const nf::pass_info& pass) {
    const auto ran = std::ranges::find(done.passes, pass.name, &nf::pass_report::name);
    return family_of(pass.name) == family::cann && ran != done.passes.end() && !ran->declined.empty();
  };
  if (std::ranges::none_of(work.known.passes().passes(), declined, [](const auto& pass) { return pass.info; }))
    return 0;
  nf::ascend::settings lenient = work.target;
  lenient.cann_compatible = true;
  nf::ir::graph copy = graph;
  std::size_t more = 0;
  for (const auto& pass : work.known.passes().run(copy, lenient, {.enabled = declined}).passes) more += pass.applied;
  return more;
}

std::vector<std::string> notes_on(const job& work, const nf::io::document& file, const nf::pipeline_report& done) {
  std::vector<std::string> notes;
  const options& chosen = work.chosen;
  if (!work.target.soc) {
    const auto skipped = std::ranges::count_if(work.known.names(), [&](const std::string& pass) {
      return needs_soc(pass) && work.known.is_selected(pass, chosen, work.switches);
    });
    if (skipped != 0) {
      notes.push_back(std::to_string(skipped) + (skipped == 1 ? " Ascend pass" : " Ascend passes") +
                      " did not run: name the target with --soc.");
    }
  } else {
    std::map<std::string, std::size_t> unsupported;
    count_unsupported(file.graph(), *work.target.soc, unsupported);
    for (const auto& [why, count] : unsupported)
      notes.push_back(std::to_string(count) + (count == 1 ? " node" : " nodes") + " cannot run: " + why + '.');
  }
  if (done.stopped == nf::stop_reason::limit_reached) {
    notes.push_back("Stopped at --max-rewrites " + std::to_string(*chosen.max_rewrites) + '.');
  } else if (const std::size_t more =
                 chosen.cann_compatible || done.failure ? 0 : left_to_cann(work, file.graph(), done)) {
    notes.push_back("Strict guards declined " + std::to_string(more) + (more == 1 ? " match" : " matches") +
                    " that CANN would take; --cann-compatible takes them, though the result may be wrong or not run.");
  }
  if (file.lost_data() && std::ranges::any_of(done.passes, [](const auto& pass) { return !pass.declined.empty(); })) {
    notes.emplace_back(
        "This dump leaves out constants or attributes that the guards read; a level-1 dump (DUMP_GE_GRAPH=1) is "
        "needed.");
  }
  for (const nf::pass_report& pass : done.passes) {
    if (!chosen.explain && work.known.is_from_file(pass.name) &&
        std::ranges::count(pass.refusals, nf::refusal_kind::invalid, &nf::refusal_count::kind) != 0)
      notes.push_back("--explain " + pass.name + " says why a replacement is invalid.");
  }
  if (chosen.fast_gelu && !chosen.backend) notes.emplace_back("--fast-gelu does nothing without --backend.");
  return notes;
}

std::string note_on_functions(const nf::io::op_counts& counts) {
  std::string list;
  for (const auto& [op, count] : counts.functions)
    list.append(list.empty() ? "" : ", ").append(std::to_string(count)).append(" ").append(nf::printable(op));
  return "Saved as local functions, which quantisers and converters may refuse: " + list +
         ". --for standard and --for onnxruntime write none.";
}

nf::result<> prepare(const options& chosen, nf::io::document& file) {
  const auto of = [](const char* option, const nf::result<>& done) {
    return done ? done : nf::error{std::string(option) + ": " + done.error().message};
  };
  if (chosen.dot_around && !nf::detail::has_place(file.graph(), *chosen.dot_around))
    return nf::error{"--dot-around: there is no node or value " + nf::detail::quoted(*chosen.dot_around)};
  nf::result<> done = chosen.target ? of("--for", file.set_target(*chosen.target)) : nf::result<>{};
  if (done && !chosen.input_shapes.empty()) done = of("--input-shape", file.fix_input_shapes(chosen.input_shapes));
  return done && chosen.outputs ? of("--outputs", file.keep_outputs(*chosen.outputs)) : done;
}

}  // namespace

nf::result<findings> job::run(nf::io::document& file) const {
  findings found;
  found.nodes_before = file.node_count();
  found.ops_before = file.count_ops();
  if (const auto prepared = prepare(chosen, file); !prepared) return prepared.error();
  const progress_line progress;
  nf::pipeline_options<nf::ir::graph> how{.max_rewrites = chosen.max_rewrites};
  if (chosen.explain) how.explain = known.pass_called(*chosen.explain);
  how.enabled = [&](const nf::pass_info& pass) {
    const bool is_named = chosen.passes || switches.passes.contains(pass.name);
    if (known.is_for_onnx(pass.name) && file.format_name() != "ONNX" && !is_named) return false;
    return known.is_selected(pass.name, chosen, switches) && (target.soc || !needs_soc(pass.name));
  };
  how.on_pass = [&](const nf::pass_info& pass) { progress.show(pass.name); };
  if (chosen.verify) {
    how.check = [&, &checks = found.checks.emplace(),
                 check = nf::compiled::make_checker(verification_budget)](const nf::proposal<nf::ir::graph>& rewrite) {
      progress.show("Verifying " + nf::printable(rewrite.rule) + "; " + std::to_string(checks.passed) + " passed");
      return checks.add(check(rewrite));
    };
  }
  found.run = known.passes().run(file.graph(), target, how);
  // A pass that ran against the switch file is reported only if it found something.
  std::erase_if(found.run.passes, [&](const nf::pass_report& pass) {
    return !chosen.passes && pass.matched == 0 && !switches.enabled(pass.name) && ignores_switches(pass.name);
  });
  const bool changed = chosen.target || chosen.outputs || !chosen.input_shapes.empty() ||
                       std::ranges::any_of(found.run.passes, [](const auto& pass) { return pass.applied != 0; });
  found.nodes_after = changed ? file.node_count() : found.nodes_before;
  found.ops_after = changed ? file.count_ops() : found.ops_before;
  found.notes = notes_on(*this, file, found.run);
  if (!found.ops_after.functions.empty()) found.notes.push_back(note_on_functions(found.ops_after));
  if (chosen.dot_around && !nf::detail::has_place(file.graph(), *chosen.dot_around))
    found.notes.push_back(nf::detail::quoted(*chosen.dot_around) + " has been removed, so --dot draws all rewrites.");
  return found;
}

}  // namespace opt

// Rules inside MLIR: run by npufuse's driver on a region, or by MLIR's own beside native patterns.
//
//   nf::rewrite_region(function.getBody(), rewriter, rules);
//   nf::add_rules(patterns, rules);   // a mlir::RewritePatternSet
#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/adapters/mlir_block.hpp>
#include <npufuse/pattern.hpp>
#include <npufuse/rewrite/detail/owned_rules.hpp>
#include <npufuse/rewrite/driver.hpp>

namespace npufuse {

/// What `rewrite_region` and `add_rules` take in place of a vocabulary alone.
struct mlir_options {
  vocabulary words{};
  npufuse::reach reach = reach::block;
};

namespace detail {

template <class T>
concept mlir_settings = std::same_as<T, mlir_options> || std::convertible_to<T, vocabulary>;

struct mlir_access {
  /// `hub` is an empty block that stands for the region.
  static mlir_block whole(mlir::Block& hub, mlir::Region& region, mlir::RewriterBase& rewriter,
                          const mlir_options& settings) {
    mlir_block view = mlir_block(hub, rewriter, settings.words).with_reach(settings.reach);
    view.whole_ = &region;
    return view;
  }

  static void aim(mlir_block& view, mlir::Operation* root, mlir::RewriterBase& rewriter) {
    view.block_ = root->getBlock();
    view.rewriter_ = &rewriter;
    view.one_step_ = true;
    view.ordered_.reset();
    view.reachable_.reset();
  }
};

/// A rule set made ready once for all the ops that MLIR's driver will offer it. Threads share a frozen pattern set, so
/// each call borrows an engine of its own.
class mlir_rules {
 public:
  template <rule_source Rules, std::copy_constructible Context>
  mlir_rules(const Rules& source, mlir_options settings, const Context& context, rewrite_options<mlir_block> options)
      : settings_(std::move(settings)),
        rules_(own_rules<mlir_block, Context>(source)),
        context_(std::make_shared<const Context>(context)),
        options_(std::move(options)) {}

  /// The host's names of the ops that a root can have; empty if it can have any.
  std::vector<std::string_view> root_names() const {
    const rule_index& index = rules_->list.index;
    std::vector<std::string_view> names;
    for (std::size_t op = 0; op < index.names.size(); ++op) {
      if ((index.roles[op] & op_role::root) == 0) continue;
      if (op == 0) return {};
      const std::string_view name = settings_.words.host_name(index.names[op]);
      if (!llvm::is_contained(names, name)) names.push_back(name);
    }
    return names;
  }

  mlir::LogicalResult apply(mlir::Operation* root, mlir::PatternRewriter& rewriter) {
    if (root->getBlock() == nullptr) return mlir::failure();
    std::unique_ptr<engine> own = borrow();
    if (!own) own = std::make_unique<engine>(*this, *root->getBlock());
    mlir_access::aim(own->view, root, rewriter);
    const bool applied = own->work.try_at(root, [&](std::string_view reason) {
      static_cast<void>(rewriter.notifyMatchFailure(root, [&](mlir::Diagnostic& said) {
        said << llvm::Twine(reason);
        if (reason != text_of(refusal_kind::creation).reason) return;
        said << llvm::Twine(": " + graph_traits<mlir_block>::creation_error(own->view));
      }));
    });
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(own));
    return mlir::success(applied);
  }

 private:
  struct engine {
    mlir_block view;
    run_state<mlir_block> shared;
    worklist<mlir_block> work{view, shared, false};

    engine(const mlir_rules& owner, mlir::Block& block)
        : view(mlir_block(block, owner.settings_.words).with_reach(owner.settings_.reach)),
          shared{owner.rules_->list, owner.rules_->with(owner.context_.get()), owner.options_} {}
  };

  std::unique_ptr<engine> borrow() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return nullptr;
    std::unique_ptr<engine> last = std::move(idle_.back());
    idle_.pop_back();
    return last;
  }

  mlir_options settings_;
  shared_rules<mlir_block> rules_;
  std::shared_ptr<const void> context_;
  rewrite_options<mlir_block> options_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<engine>> idle_;
};

class mlir_rules_pattern final : public mlir::RewritePattern {
 public:
  using any_op = MatchAnyOpTypeTag;

  /// `root` is an op's name or `any_op`.
  template <std::copyable Root>
  mlir_rules_pattern(std::shared_ptr<mlir_rules> rules, Root root, mlir::PatternBenefit benefit,
                     mlir::MLIRContext* context)
      : RewritePattern(root, benefit, context), rules_(std::move(rules)) {
    setDebugName("npufuse");
  }

  mlir::LogicalResult matchAndRewrite(mlir::Operation* op, mlir::PatternRewriter& rewriter) const override {
    return rules_->apply(op, rewriter);
  }

 private:
  std::shared_ptr<mlir_rules> rules_;
};

}  // namespace detail

/// `rewrite` for every block of a region, and of the regions in it. `settings` is a vocabulary or `mlir_options`.
template <rule_source Rules, class Context = detail::no_context, detail::mlir_settings Settings = vocabulary>
report rewrite_region(mlir::Region& region, mlir::RewriterBase& rewriter, const Rules& rules,
                      const Settings& settings = {}, const rewrite_options<mlir_block>& options = {},
                      const Context& context = {}) {
  mlir::Block hub;
  return npufuse::rewrite(detail::mlir_access::whole(hub, region, rewriter, mlir_options{settings}), rules, options,
                          context);
}

/// Adds one pattern for each op that a root can have. The rules and the context are copied. MLIR's driver
/// decides what is visited, so of the options only `check`, `sharing`, `costs` and `erases_unread` are read.
template <rule_source Rules, std::copy_constructible Context = detail::no_context,
          detail::mlir_settings Settings = vocabulary>
void add_rules(mlir::RewritePatternSet& patterns, const Rules& rules, const Settings& settings = {},
               mlir::PatternBenefit benefit = 1, const Context& context = {},
               const rewrite_options<mlir_block>& options = {}) {
  const auto shared = std::make_shared<detail::mlir_rules>(rules, mlir_options{settings}, context, options);
  const auto add = [&](auto root) {
    patterns.add(std::make_unique<detail::mlir_rules_pattern>(shared, root, benefit, patterns.getContext()));
  };
  const std::vector<std::string_view> roots = shared->root_names();
  if (roots.empty()) add(detail::mlir_rules_pattern::any_op{});
  for (const llvm::StringRef root : roots) add(root);
}

}  // namespace npufuse

#include "search/scorer.h"

#include <cmath>

namespace search {
namespace {

// Files write -99 or -100 for "never", which would forbid what the image plainly shows.
constexpr float kLowestLogProb = -10;
// <unk> stands for all unknown words together. Without a price on each of their symbols, joining
// words into one unknown word would pay.
constexpr double kUnknownSymbolLogProb = -0.5;

float bounded(float log_prob) { return std::clamp(log_prob, kLowestLogProb, 0.0f); }

}  // namespace

Spelling::Spelling(const Ngram& model, const std::vector<std::u32string>& words,
                   std::u32string symbols, Flags separators)
    : trie(words),
      symbols(std::move(symbols)),
      separators(std::move(separators)),
      advance(trie.size(), kLowestLogProb) {
    for (int32_t node = trie.size() - 1; node > Trie::kRoot; --node) {
        if (const Token word = trie[node].entry; word != kNone) {
            advance[node] = std::max(advance[node], model.step(Ngram::kNoContext, word).log_prob);
        }
        advance[trie[node].parent] = std::max(advance[trie[node].parent], advance[node]);
    }
    advance[Trie::kRoot] = 0;
}

Scorer::Scorer(std::shared_ptr<const Ngram> model, std::vector<Token> tokens,
               std::shared_ptr<const Spelling> spelling, double weight, double bonus)
    : model_(std::move(model)),
      tokens_(std::move(tokens)),
      spelling_(std::move(spelling)),
      weight_(weight * std::log(10.0)),
      bonus_(bonus) {}

double Scorer::write(State& state, Label label) const {
    return spelling_ ? spell(state, label) : pay(state, tokens_[label]) + bonus_;
}

double Scorer::finish(State state) const {
    const double word = spelling_ ? end_word(state, true) : 0;
    return word + pay(state, Ngram::kEnd);
}

double Scorer::ceiling(State state) const {
    const bool has_paid = spelling_ && state.spelled != kNone;
    return std::max(bonus_, 0.0) - (has_paid ? weight_ * spelling_->advance[state.spelled] : 0);
}

double Scorer::score(const std::vector<Label>& labels) const {
    State state = start();
    double sum = 0;
    for (const Label label : labels) sum += write(state, label);
    return sum + finish(state);
}

double Scorer::pay(State& state, Token token) const {
    const Ngram::Step step = model_->step(state.context, token);
    state.context = step.context;
    return weight_ * bounded(step.log_prob);
}

// Settles the word spelled so far, and takes back its advance.
double Scorer::end_word(State& state, bool known) const {
    const int32_t node = std::exchange(state.spelled, Trie::kRoot);
    if (node == kNone || node == Trie::kRoot) return 0;
    const Trie::Node& word = spelling_->trie[node];
    const double refund = -weight_ * spelling_->advance[node];
    if (known && word.entry != kNone) return refund + pay(state, word.entry);
    return refund + pay(state, Ngram::kUnknown) + weight_ * kUnknownSymbolLogProb * word.depth;
}

double Scorer::spell(State& state, Label label) const {
    const int32_t node = state.spelled;
    const int32_t child =
        node == kNone ? kNone : spelling_->trie.child(node, spelling_->symbols[label]);
    const double bonus = node == Trie::kRoot ? bonus_ : 0;
    if (child != kNone) {
        state.spelled = child;
        return bonus + weight_ * (double{spelling_->advance[child]} - spelling_->advance[node]);
    }
    if (spelling_->separators[label]) return end_word(state, true);
    const double word = node == Trie::kRoot ? pay(state, Ngram::kUnknown) : end_word(state, false);
    state.spelled = kNone;
    return bonus + word + weight_ * kUnknownSymbolLogProb;
}

}  // namespace search

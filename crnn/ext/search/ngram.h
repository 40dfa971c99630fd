// A back-off n-gram model, walked one token at a time. Scores are log10, as in ARPA files.
#pragma once

#include <string>
#include <string_view>

#include "search/frames.h"

namespace search {

using Token = int32_t;

class Ngram {
public:
    // Every vocabulary starts with these.
    static constexpr Token kUnknown = 0, kBegin = 1, kEnd = 2;
    // A context is the id of the longest n-gram that the tokens so far end with.
    static constexpr int32_t kNoContext = 0;

    struct Step {
        float log_prob;
        int32_t context;
    };

    std::vector<std::string> vocabulary{"<unk>", "<s>", "</s>"};

    Ngram(int32_t order, size_t capacity) : order_(order) {
        size_t slots = 16;
        while (slots < capacity + capacity / 2) slots *= 2;
        slots_.assign(slots, Slot{kNone, 0, 0, 0});
    }

    int32_t order() const { return order_; }
    int32_t begin() const { return step(kNoContext, kBegin).context; }

    // The id of an n-gram below the highest order, or kNone.
    int32_t find(int32_t context, Token token) const {
        const Slot& slot = slots_[place(context, token)];
        return slot.context == kNone ? kNone : slot.next;
    }

    // Shorter n-grams come first, and no more than `capacity`. False if it is there already.
    bool add(int32_t context, Token token, int32_t length, float log_prob, float backoff) {
        Slot& slot = slots_[place(context, token)];
        if (slot.context != kNone) return false;
        const int32_t suffix =
            length > 1 ? step(contexts_[context].suffix, token).context : kNoContext;
        slot = {context, token, log_prob, suffix};
        if (length < order_) {
            slot.next = static_cast<int32_t>(contexts_.size());
            contexts_.push_back({suffix, backoff});
        }
        return true;
    }

    // Ends at the latest with the token's unigram, which every token of the vocabulary has.
    Step step(int32_t context, Token token) const {
        for (float backoff = 0;; context = contexts_[context].suffix) {
            const Slot& slot = slots_[place(context, token)];
            if (slot.context != kNone) return {backoff + slot.log_prob, slot.next};
            backoff += contexts_[context].backoff;
        }
    }

private:
    struct Slot {
        int32_t context;
        Token token;
        float log_prob;
        int32_t next;
    };

    struct Context {
        int32_t suffix;
        float backoff;
    };

    // Open addressing: the slot that holds the n-gram, or the empty one where it belongs.
    size_t place(int32_t context, Token token) const {
        const uint64_t key = static_cast<uint64_t>(context) << 32 | static_cast<uint32_t>(token);
        uint64_t hash = key * 0x9E3779B97F4A7C15u;
        for (hash ^= hash >> 32;; ++hash) {
            const size_t index = hash & (slots_.size() - 1);
            const Slot& slot = slots_[index];
            if (slot.context == kNone || (slot.context == context && slot.token == token))
                return index;
        }
    }

    int32_t order_;
    std::vector<Slot> slots_;
    std::vector<Context> contexts_{Context{kNoContext, 0}};
};

// Throws BadInput, whose message starts with the line number.
Ngram read_arpa(std::string_view text);

}  // namespace search

// The ARPA text format, as KenLM, SRILM and the CMU toolkits write it.
#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <numeric>
#include <unordered_map>

#include "search/ngram.h"

namespace search {
namespace {

constexpr int32_t kMaxOrder = 32;
constexpr float kUnlisted = -100;  // What KenLM gives <unk> in a file that lacks it.

// The non-empty lines of a text, split at spaces and tabs.
class Lines {
public:
    explicit Lines(std::string_view text) : rest_(text) { advance(); }

    std::vector<std::string_view> fields;  // Empty at the end of the text.

    void advance() {
        fields.clear();
        while (fields.empty() && !rest_.empty()) {
            const size_t length = std::min(rest_.find('\n'), rest_.size());
            for (size_t start = 0, end = 0; start < length; start = ++end) {
                while (end < length && rest_[end] != ' ' && rest_[end] != '\t' &&
                       rest_[end] != '\r')
                    ++end;
                if (end > start) fields.push_back(rest_.substr(start, end - start));
            }
            rest_.remove_prefix(std::min(length + 1, rest_.size()));
            ++number_;
        }
    }

    bool is(std::string_view heading) const { return fields.size() == 1 && fields[0] == heading; }

    [[noreturn]] void fail(const std::string& cause) const {
        throw BadInput("line " + std::to_string(std::max<size_t>(number_, 1)) + ": " + cause);
    }

    void expect(const std::string& heading, const std::string& hint) {
        if (!is(heading)) fail("expected " + heading + "; " + hint);
        advance();
    }

    float number(size_t field) const {
        const std::string text(fields[field]);
        char* end = nullptr;
        const float value = std::strtof(text.c_str(), &end);
        if (end != text.c_str() + text.size() || !(value < 1e30f))
            fail("'" + text + "' is no number");
        return value;
    }

private:
    std::string_view rest_;
    size_t number_ = 0;
};

std::vector<size_t> read_counts(Lines& lines, size_t text_size) {
    while (!lines.fields.empty() && !lines.is("\\data\\")) lines.advance();
    lines.expect("\\data\\", "this is not an ARPA file");
    std::vector<size_t> counts;
    for (; !lines.fields.empty() && lines.fields[0] == "ngram"; lines.advance()) {
        std::string joined;
        for (const auto field : lines.fields) joined += field;
        const std::string order = std::to_string(counts.size() + 1), start = "ngram" + order + "=";
        const char* end = joined.data() + joined.size();
        uint32_t count = 0;
        const auto parsed =
            std::from_chars(joined.data() + std::min(start.size(), joined.size()), end, count);
        if (joined.rfind(start, 0) != 0 || parsed.ec != std::errc() || parsed.ptr != end) {
            lines.fail("expected 'ngram " + order + "=COUNT'");
        }
        // Checked before anything is allocated. A row takes at least four bytes.
        if (std::accumulate(counts.begin(), counts.end(), size_t{count}) > text_size / 4) {
            lines.fail("the file is too short for this many n-grams; is it cut off?");
        }
        if (counts.size() == kMaxOrder)
            lines.fail("the highest order is " + std::to_string(kMaxOrder));
        counts.push_back(count);
    }
    if (counts.empty()) lines.fail("expected 'ngram 1=COUNT'");
    return counts;
}

using Tokens = std::unordered_map<std::string_view, Token>;

void read_row(const Lines& lines, size_t length, Tokens& tokens, Ngram& model) {
    const auto& fields = lines.fields;
    if (fields.size() != length + 1 && fields.size() != length + 2) {
        lines.fail("expected a log-probability, " + std::to_string(length) +
                   " token(s) and an optional back-off weight");
    }
    const float log_prob = lines.number(0);
    const float backoff = fields.size() == length + 2 ? lines.number(length + 1) : 0;
    if (log_prob > 0) lines.fail("a log-probability cannot be positive");
    if (length == 1 &&
        tokens.emplace(fields[1], static_cast<Token>(model.vocabulary.size())).second) {
        model.vocabulary.emplace_back(fields[1]);
    }
    const auto token = [&](size_t field) {
        const auto found = tokens.find(fields[field]);
        if (found == tokens.end()) lines.fail("'" + std::string(fields[field]) + "' has no 1-gram");
        return found->second;
    };
    int32_t context = Ngram::kNoContext;
    for (size_t field = 1; field < length; ++field) {
        context = model.find(context, token(field));
        if (context == kNone) lines.fail("the start of this n-gram is not listed as a shorter one");
    }
    if (!model.add(context, token(length), static_cast<int32_t>(length), log_prob, backoff)) {
        lines.fail("this n-gram is listed twice");
    }
}

}  // namespace

Ngram read_arpa(std::string_view text) {
    Lines lines(text);
    const std::vector<size_t> counts = read_counts(lines, text.size());
    Tokens tokens{{"<unk>", Ngram::kUnknown},
                  {"<UNK>", Ngram::kUnknown},
                  {"<s>", Ngram::kBegin},
                  {"</s>", Ngram::kEnd}};
    Ngram model(static_cast<int32_t>(counts.size()),
                std::accumulate(counts.begin(), counts.end(), tokens.size()));
    const std::string hint = "the counts under \\data\\ do not match, or the file is cut off";
    for (size_t length = 1; length <= counts.size(); ++length) {
        const std::string name = std::to_string(length) + "-grams";
        lines.expect("\\" + name + ":", hint);
        for (size_t row = 0; row < counts[length - 1]; ++row, lines.advance()) {
            if (lines.fields.empty() || lines.fields[0][0] == '\\') {
                lines.fail("only " + std::to_string(row) + " " + name + "; " + hint);
            }
            read_row(lines, length, tokens, model);
        }
        if (length > 1) continue;
        // A model without sentence marks says nothing about where lines begin and end.
        model.add(Ngram::kNoContext, Ngram::kBegin, 1, 0, 0);
        model.add(Ngram::kNoContext, Ngram::kEnd, 1, 0, 0);
        model.add(Ngram::kNoContext, Ngram::kUnknown, 1, kUnlisted, 0);
    }
    lines.expect("\\end\\", hint);
    return model;
}

}  // namespace search

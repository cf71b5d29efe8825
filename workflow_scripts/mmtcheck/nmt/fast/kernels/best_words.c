// The likeliest few words of each row of logits, without writing out the softmax.

#include "numbers.h"

enum { BLOCK = 64 };

// `bans` is added to the log-probabilities. `gains` comes filled with minus infinity, and `ids` with zeros.
void best_words(const float *logits, const float *bans, float *gains, int64_t *ids, long rows, long words, long count,
                long threads) {
#pragma omp parallel for num_threads(threads)
    for (long row = 0; row < rows; row++) {
        const float *z = logits + row * words;
        float *best = gains + row * count, top = -INFINITY, sum = 0;
        int64_t *best_ids = ids + row * count;
        for (long start = 0; start < words; start += BLOCK) {
            long end = start + BLOCK < words ? start + BLOCK : words;
            int has_better = 0;
#pragma omp simd reduction(| : has_better)
            for (long word = start; word < end; word++) has_better |= z[word] > best[count - 1];
            for (long word = start; has_better && word < end; word++) {
                float value = z[word] + bans[word];
                top = z[word] > top ? z[word] : top;
                if (!(value > best[count - 1])) continue;
                long rank = count - 1;
                for (; rank > 0 && value > best[rank - 1]; rank--)
                    best[rank] = best[rank - 1], best_ids[rank] = best_ids[rank - 1];
                best[rank] = value, best_ids[rank] = word;
            }
        }
#pragma omp simd reduction(+ : sum)
        for (long word = 0; word < words; word++) sum += exp_negative(z[word] - top);
        for (long rank = 0; rank < count; rank++) best[rank] -= top + logf(sum);
    }
}

// The likeliest few words of each row of logits, without writing out the softmax.

#include "numbers.h"

enum { BLOCK = 64 };

// `bans` is added to the log-probabilities. `gains` comes filled with minus infinity, and `ids` with zeros.
// With `scales`, the logits are rough, and each row is still to be multiplied by its scale.
void best_words(const float *logits, const float *scales, const float *states, const float *embedding,
                const float *bans, float *gains, int64_t *ids, long rows, long words, long count, long threads) {
#pragma omp parallel for num_threads(threads)
    for (long row = 0; row < rows; row++) {
        const float *z = logits + row * words;
        float *best = gains + row * count, top = -INFINITY, sum = 0, scale = scales ? scales[row] : 1;
        int64_t *best_ids = ids + row * count;
        for (long start = 0; start < words; start += BLOCK) {
            long end = start + BLOCK < words ? start + BLOCK : words;
            int has_better = 0;
#pragma omp simd reduction(| : has_better)
            for (long word = start; word < end; word++) has_better |= z[word] * scale > best[count - 1];
            for (long word = start; has_better && word < end; word++) {
                float logit = z[word] * scale, value = logit + bans[word];
                top = logit > top ? logit : top;
                if (!(value > best[count - 1])) continue;
                long rank = count - 1;
                for (; rank > 0 && value > best[rank - 1]; rank--)
                    best[rank] = best[rank - 1], best_ids[rank] = best_ids[rank - 1];
                best[rank] = value, best_ids[rank] = word;
            }
        }
#pragma omp simd reduction(+ : sum)
        for (long word = 0; word < words; word++) sum += exp_negative(z[word] * scale - top);
        // The best words hold most of the probability, so their exact logits also correct the softmax's sum.
        for (long rank = 0; scales && rank < count && best[rank] > -INFINITY; rank++) {
            float exact = 0;
#pragma omp simd reduction(+ : exact)
            for (int c = 0; c < WIDTH; c++) exact += states[row * WIDTH + c] * embedding[best_ids[rank] * WIDTH + c];
            sum += expf(exact - top) - expf(best[rank] - top);
            best[rank] = exact;
        }
        for (long rank = 0; rank < count; rank++) best[rank] -= top + logf(sum);
    }
}

// The likeliest few words of each row of logits, without writing out the softmax.

#include "numbers.h"

enum { BLOCK = 4 * LANES };

// e^x, to three digits, which is more than rough logits have.
static inline float rough_exp(float x) {
    float twos = x * 1.44269504f, above = twos < -120 ? -120 : twos, bounded = above > 100 ? 100 : above;
    float shifted = bounded + ROUNDER, r = bounded - (shifted - ROUNDER);
    float series = 1.0003529f + r * (0.7012960f + r * 0.2373443f);  // the least-squares fit of 2^r
    return (word){.bits = (word){series}.bits + ((word){shifted}.bits << 23)}.value;
}

// At least `count` words reach the floor. `top` becomes the highest logit of all, banned or not.
static inline float floor_of_best(const float *z, const float *bans, long words, long count, float *top) {
    float tops[BLOCK], allowed[BLOCK], floor = -INFINITY, highest = -INFINITY;
    for (int i = 0; i < BLOCK; i++) tops[i] = allowed[i] = -INFINITY;
    for (long start = 0; start + BLOCK <= words; start += BLOCK)
#pragma omp simd
        for (int i = 0; i < BLOCK; i++) {
            float logit = z[start + i], value = logit + bans[start + i];
            tops[i] = logit > tops[i] ? logit : tops[i];
            allowed[i] = value > allowed[i] ? value : allowed[i];
        }
    for (long word = words / BLOCK * BLOCK; word < words; word++) highest = z[word] > highest ? z[word] : highest;
    int reaching[BLOCK] = {0};
    for (int other = 0; other < BLOCK; other++)
#pragma omp simd
        for (int i = 0; i < BLOCK; i++) reaching[i] += allowed[other] >= allowed[i];
#pragma omp simd reduction(max : floor, highest)
    for (int i = 0; i < BLOCK; i++) {
        float candidate = reaching[i] >= count ? allowed[i] : -INFINITY;
        floor = candidate > floor ? candidate : floor;
        highest = tops[i] > highest ? tops[i] : highest;
    }
    *top = highest;
    return floor;
}

// Adds the words from `first` to `end` to the `best`, which are sorted. `z` starts at the first.
static inline void select_best(const float *z, float scale, const float *bans, long first, long end, float floor,
                               float *best, int64_t *ids, long count) {
    for (long start = first; start < end; start += BLOCK) {
        long length = start + BLOCK < end ? BLOCK : end - start;
        const float *block = z + (start - first);
        int reaching = 0;
#pragma omp simd reduction(+ : reaching)
        for (long i = 0; i < length; i++) reaching += block[i] * scale >= floor;
        for (long i = 0; reaching && i < length; i++) {
            if (!(block[i] * scale >= floor)) continue;
            reaching--;
            float value = block[i] * scale + bans[start + i];
            if (!(value > best[count - 1])) continue;
            long rank = count - 1;
            for (; rank > 0 && value > best[rank - 1]; rank--) best[rank] = best[rank - 1], ids[rank] = ids[rank - 1];
            best[rank] = value, ids[rank] = start + i;
        }
    }
}

// The first `exact_words` have exact `logits`. The others have `rough` ones, each row of which lacks its scale.
// `bans` is added to the log-probabilities. `gains` comes filled with minus infinity, and `ids` with zeros.
void best_words(const float *logits, const float *rough, const float *scales, const float *states, const float *embedding,
                const float *bans, float *gains, int64_t *ids, long rows, long exact_words, long words, long count,
                long threads) {
#pragma omp parallel for num_threads(threads)
    for (long row = 0; row < rows; row++) {
        const float *z = logits + row * exact_words;
        float *best = gains + row * count, top, sum = 0, floor = floor_of_best(z, bans, exact_words, count, &top);
        int64_t *best_ids = ids + row * count;
        select_best(z, 1, bans, 0, exact_words, floor, best, best_ids, count);
        if (rough) {
            const float *rest = rough + row * (words - exact_words), *state = states + row * WIDTH;
            float scale = scales[row];
            select_best(rest, scale, bans, exact_words, words, best[count - 1], best, best_ids, count);
            top = best[0] > top ? best[0] : top;
#pragma omp simd reduction(+ : sum) simdlen(BLOCK)
            for (long word = 0; word < words - exact_words; word++) sum += rough_exp(rest[word] * scale - top);
            // The best words hold most of the probability, so their exact logits also correct the softmax's sum.
            for (long rank = 0; rank < count; rank++) {
                if (best_ids[rank] < exact_words) continue;
                const float *candidate = embedding + best_ids[rank] * WIDTH;
                float exact = 0;
#pragma omp simd reduction(+ : exact)
                for (int c = 0; c < WIDTH; c++) exact += state[c] * candidate[c];
                sum += expf(exact - top) - rough_exp(best[rank] - top);
                best[rank] = exact;
            }
        }
#pragma omp simd reduction(+ : sum) simdlen(BLOCK)
        for (long word = 0; word < exact_words; word++) sum += exp_negative(z[word] - top);
        float normaliser = top + logf(sum);
        for (long rank = 0; rank < count; rank++) best[rank] -= normaliser;
    }
}

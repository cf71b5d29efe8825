// Attention over short sentences, straight from packed tokens: one head of one sentence at a time, in cache.

#include "numbers.h"

#ifndef KEYS_ARE_VALUES
#define KEYS_ARE_VALUES 0
#endif
#define ROUND_UP(count, step) (((count) + (step) - 1) / (step) * (step))
enum { ROWS = LANES == 16 ? 8 : 4, CHANNELS = WIDTH / HEADS, PADDED = ROUND_UP(CHANNELS, LANES) };

// For a photo's many cells it is faster to round both factors to bfloat16, and pack two into 32 bits.
#if KEYS_ARE_VALUES && defined BFLOAT16 && defined __AVX512BF16__
#include <immintrin.h>
#define IN_PAIRS 1
#define ADD_PRODUCT(sum, a, b) sum = _mm512_dpbf16_ps(sum, (__m512bh)_mm512_set1_ps(a), (__m512bh)(b))

static inline float *pair_neighbours(float *out, const float *in, long count) {
    for (long i = 0; i < count; i += 2 * LANES)
        AT(out + i / 2) = (vector)_mm512_cvtne2ps_pbh(AT(in + i + LANES), AT(in + i));
    return out;
}

static inline float *pair_rows(float *out, const float *in, long rows, long columns) {
    uint16_t order[2 * LANES];
    for (int i = 0; i < 2 * LANES; i++) order[i] = i / 2 + i % 2 * LANES;
    for (long row = 0; row < rows; row += 2)
        for (long column = 0; column < columns; column += LANES) {
            const float *upper = in + row * columns + column;
            __m512bh both = _mm512_cvtne2ps_pbh(row + 1 < rows ? AT(upper + columns) : (vector){0}, AT(upper));
            AT(out + row / 2 * columns + column) = (vector)_mm512_permutexvar_epi16(_mm512_loadu_si512(order), (__m512i)both);
        }
    return out;
}
#else
#define ADD_PRODUCT(sum, a, b) sum += (a) * (b)
#endif

// ROWS rows and `wide` vectors of a product, summed in registers.
static inline __attribute__((always_inline)) void tile(float *out, const float *a, long down, long across,
                                                       const float *b, long k, long n, int wide, int adding) {
    vector sums[ROWS][3] = {0}, loaded[3];
    for (long i = 0; i < k; i++) {
        for (int w = 0; w < wide; w++) loaded[w] = in_register(AT(b + i * n + w * LANES));
        for (int r = 0; r < ROWS; r++)
            for (int w = 0; w < wide; w++) ADD_PRODUCT(sums[r][w], a[r * down + i * across], loaded[w]);
    }
    for (int r = 0; r < ROWS; r++)
        for (int w = 0; w < wide; w++) {
            if (adding) sums[r][w] += AT(out + r * n + w * LANES);
            AT(out + r * n + w * LANES) = sums[r][w];
        }
}

// out[m][n] = a[m][k] b[k][n], with a's two strides given. m is rounded up to ROWS; n is a multiple of LANES.
static inline __attribute__((always_inline)) void product(float *out, const float *a, long down, long across,
                                                          const float *b, long m, long k, long n, int adding) {
#ifdef IN_PAIRS
    long a_size = across == 1 ? ROUND_UP(m, ROWS) * down : ROUND_UP(k, 2) * across;
    float *pairs = aligned_alloc(sizeof(vector), (a_size + ROUND_UP(k, 2) * n) / 2 * sizeof(float));
    a = across == 1 ? pair_neighbours(pairs, a, a_size) : pair_rows(pairs, a, k, across);
    b = pair_rows(pairs + a_size / 2, b, k, n);
    down = across == 1 ? down / 2 : down, k = (k + 1) / 2;
#endif
    for (long column = 0, wide; column < n; column += wide * LANES) {
        long left = (n - column) / LANES;
        wide = left == 4 ? 2 : left < 3 ? left : 3;
        for (long row = 0; row < m; row += ROWS) {
            float *corner = out + row * n + column;
            if (wide == 3) tile(corner, a + row * down, down, across, b + column, k, n, 3, adding);
            else if (wide == 2) tile(corner, a + row * down, down, across, b + column, k, n, 2, adding);
            else tile(corner, a + row * down, down, across, b + column, k, n, 1, adding);
        }
    }
#ifdef IN_PAIRS
    free(pairs);
#endif
}

// Prefetches the next sentence's rows, since one head's channels are too scattered for the CPU's prefetcher.
static inline void fetch_ahead(const real *channels) {
    for (int c = 0; c < CHANNELS; c += 64 / sizeof(real)) __builtin_prefetch(channels + c, 0, 2);
}

static inline void read_head(float *restrict head, const real *restrict tokens, long stride, long count) {
    for (long token = 0; token < count; token++) {
        fetch_ahead(tokens + (token + count) * stride);
#pragma omp simd
        for (int c = 0; c < CHANNELS; c++) head[token * PADDED + c] = load(tokens[token * stride + c]);
    }
}

static inline void write_head(real *restrict tokens, const float *restrict head, long stride, long count) {
    for (long token = 0; token < count; token++) {
        fetch_ahead(tokens + (token + count) * stride);
#pragma omp simd
        for (int c = 0; c < CHANNELS; c++) tokens[token * stride + c] = store(head[token * PADDED + c]);
    }
}

static inline void riffle(float *restrict out, const float *restrict in) {
    enum { HALF = LANES * PADDED / 2 };
    for (int i = 0; i < HALF; i++) out[2 * i] = in[i], out[2 * i + 1] = in[HALF + i];
}

// LANES tokens at a time: log2(LANES) riffle shuffles transpose them, and each shuffle moves whole vectors.
static inline void transpose(float *restrict out, const float *restrict head, long columns) {
    float piles[2][LANES * PADDED] __attribute__((aligned(sizeof(vector))));
    for (long first = 0; first < columns; first += LANES) {
        const float *pile = head + first * PADDED;
        for (int done = 1, turn = 0; done < LANES; done *= 2, pile = piles[turn], turn ^= 1) riffle(piles[turn], pile);
        for (int c = 0; c < CHANNELS; c++) AT(out + c * columns + first) = AT(pile + c * LANES);
    }
}

// Scores and weights are [key][query], so that a softmax runs down the columns, with a query in each lane.
static inline void softmax(float *scores, const float *mask, int keys, int columns, int causal, float scale) {
    for (int first = 0; first < columns; first += LANES) {
        float top[LANES], sum[LANES];
        EACH_LANE top[lane] = -INFINITY, sum[lane] = 0;
        for (int key = 0; key < keys; key++) {
            float *row = scores + key * columns + first, added = mask ? mask[key] : 0;
            int earliest = causal ? key - first : 0;
            EACH_LANE {
                float score = row[lane] * scale + added;
                row[lane] = score = lane < earliest ? -INFINITY : score;
                top[lane] = score > top[lane] ? score : top[lane];
            }
        }
        for (float *row = scores + first; row < scores + keys * columns; row += columns)
            EACH_LANE sum[lane] += row[lane] = exp_negative(row[lane] - top[lane]);
        EACH_LANE sum[lane] = 1 / sum[lane];
        for (float *row = scores + first; row < scores + keys * columns; row += columns) EACH_LANE row[lane] *= sum[lane];
    }
}

// From the gradient of the weights to that of the scores, in place.
static inline void softmax_backward(float *gradient, const float *weights, long keys, long columns, float scale) {
    for (long first = 0; first < columns; first += LANES) {
        vector mean = {0};
        for (long at = first; at < keys * columns; at += columns) mean += AT(gradient + at) * AT(weights + at);
        for (long at = first; at < keys * columns; at += columns)
            AT(gradient + at) = (AT(gradient + at) - mean) * AT(weights + at) * scale;
    }
}

// Sentence s has the rows starts[s] to starts[s + 1] of the queries, and likewise of keys, values and mask.
// A row of `keys` holds a key and then a value or, with KEYS_ARE_VALUES, one vector that is both.
// With `of_queries` null, this writes the context, and each head's weights into `room` numbers of `kept`.
// Otherwise it reads those, and `context` holds the context's gradient.
void attention(const real *queries, const real *keys, real *context, real *of_queries, real *of_keys, float *kept,
               long room, const int64_t *query_starts, const int64_t *key_starts, const float *mask, long sentences,
               long query_stride, long key_stride, long causal, long threads) {
    float scale = 1 / sqrtf(CHANNELS);
#pragma omp parallel for num_threads(threads)
    for (long s = 0; s < sentences; s++) {
        long m = query_starts[s + 1] - query_starts[s], n = key_starts[s + 1] - key_starts[s];
        long columns = ROUND_UP(m, LANES), query_size = columns * PADDED;
        long key_size = ROUND_UP(n, ROWS) * PADDED, square_size = ROUND_UP(n, ROWS) * columns;
        size_t bytes = (4 * query_size + (KEYS_ARE_VALUES ? 1 : 2) * key_size + square_size) * sizeof(float);
        float *q = memset(aligned_alloc(sizeof(vector), bytes), 0, bytes), *flipped = q + query_size;
        float *result = flipped + query_size, *of_context = result + query_size, *k = of_context + query_size;
        float *v = KEYS_ARE_VALUES ? k : k + key_size, *of_scores = v + key_size;

        for (long head = 0; head < HEADS; head++) {
            long at_query = query_starts[s] * query_stride + head * CHANNELS;
            long at_key = key_starts[s] * key_stride + head * CHANNELS;
            real *own_context = context + query_starts[s] * WIDTH + head * CHANNELS;
            float *weights = kept + (s * HEADS + head) * room;
            read_head(q, queries + at_query, query_stride, m);
            read_head(k, keys + at_key, key_stride, n);
            if (!KEYS_ARE_VALUES) read_head(v, keys + at_key + WIDTH, key_stride, n);
            if (!of_queries) {
                transpose(flipped, q, columns);
                product(weights, k, PADDED, 1, flipped, n, CHANNELS, columns, 0);
                softmax(weights, mask ? mask + key_starts[s] : 0, n, columns, causal, scale);
                product(result, weights, 1, columns, v, m, n, PADDED, 0);
                write_head(own_context, result, WIDTH, m);
                continue;
            }

            read_head(of_context, own_context, WIDTH, m);
            transpose(flipped, of_context, columns);
            product(of_scores, v, PADDED, 1, flipped, n, CHANNELS, columns, 0);
            softmax_backward(of_scores, weights, n, columns, scale);
            product(result, of_scores, 1, columns, k, m, n, PADDED, 0);
            write_head(of_queries + at_query, result, query_stride, m);
            // The keys and values are no longer needed, so their buffers are reused for their gradients.
            product(v, weights, columns, 1, of_context, n, m, PADDED, 0);
            product(k, of_scores, columns, 1, q, n, m, PADDED, KEYS_ARE_VALUES);
            if (!KEYS_ARE_VALUES) write_head(of_keys + at_key + WIDTH, v, key_stride, n);
            write_head(of_keys + at_key, k, key_stride, n);
        }
        free(q);
    }
}

// The softmax of the output layer, and its gradient, in one visit to each row of logits.

#include "numbers.h"

// Writes logsumexp(z) - peak * z[target] to `losses`, and its gradient over the logits z.
void softmax_error(real *logits, const int64_t *targets, float *losses, long rows, long words, double peak, long threads) {
#pragma omp parallel num_threads(threads)
    {
        float *weights = malloc(words * sizeof(float)), top;
#pragma omp for
        for (long row = 0; row < rows; row++) {
            real *z = logits + row * words;
            long target = targets[row];
            for (long i = 0; i < words; i++) weights[i] = load(z[i]);
            float sum = exponentiate(weights, words, &top), share = 1 / sum;
            losses[row] = top + logf(sum) - peak * load(z[target]);
            weights[target] -= peak * sum;
            for (long i = 0; i < words; i++) z[i] = store(weights[i] * share);
        }
        free(weights);
    }
}

/* Attention scores for several heads at once, with blaslift's native API: bf16 in, f32 out.
 *
 *     cc attention_scores.c $(pkg-config --cflags --libs blaslift) */

#include <blaslift.h>
#include <stdio.h>
#include <string.h>

enum { HEADS = 2, QUERIES = 2, KEYS = 3, WIDTH = 4 };

/* Exact for small whole numbers. */
static uint16_t bf16(int value)
{
    float single = (float)value;
    uint32_t bits = 0;
    memcpy(&bits, &single, sizeof bits);
    return (uint16_t)(bits >> 16);
}

int main(void)
{
    uint16_t queries[HEADS][QUERIES][WIDTH];
    uint16_t keys[KEYS][WIDTH];
    for (int i = 0; i < WIDTH; i++) {
        for (int query = 0; query < HEADS * QUERIES; query++)
            queries[query / QUERIES][query % QUERIES][i] = bf16(query + 1);
        for (int key = 0; key < KEYS; key++)
            keys[key][i] = bf16(key * i);
    }

    /* Each head has its own queries, and a stride of 0 gives all of them the same keys. */
    float scores[HEADS][QUERIES][KEYS];
    const float scale = 0.5F;
    const float zero = 0;
    blaslift_status status =
        blaslift_gemm_batch_strided(BLASLIFT_BF16_TO_F32, BLASLIFT_ROW_MAJOR, BLASLIFT_NO_TRANS, BLASLIFT_TRANS,
                                    QUERIES, KEYS, WIDTH, &scale, queries, WIDTH, (int64_t)QUERIES * WIDTH, keys, WIDTH,
                                    0, &zero, scores, KEYS, (int64_t)QUERIES * KEYS, HEADS, BLASLIFT_HOST);
    if (status != BLASLIFT_OK) {
        fprintf(stderr, "%s\n", blaslift_message(status));
        return 1;
    }
    for (int head = 0; head < HEADS; head++)
        for (int query = 0; query < QUERIES; query++)
            printf("head %d, query %d: %g %g %g\n", head, query, scores[head][query][0], scores[head][query][1],
                   scores[head][query][2]);
    return 0;
}

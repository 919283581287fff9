/* Seeded numbers, and data that shows where it belongs. */
#include "support/rig.h"

#include <string.h>

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

static uint64_t counter;

static uint64_t scramble(uint64_t value)
{
    value = (value ^ value >> 32) * GOLDEN_RATIO;
    value = (value ^ value >> 29) * GOLDEN_RATIO;
    return value ^ value >> 32;
}

void rig_seed(uint64_t seed, const char *case_name)
{
    for (counter = scramble(seed); *case_name; case_name++)
        counter = scramble(counter + (unsigned char)*case_name);
}

uint64_t rig_random(void)
{
    return scramble(counter += GOLDEN_RATIO);
}

size_t rig_between(size_t least, size_t most)
{
    return least + rig_random() % (most - least + 1);
}

bool rig_one_in(unsigned chances)
{
    return rig_random() % chances == 0;
}

static uint64_t word_at(size_t offset, uint64_t key)
{
    return scramble(offset + (key + 1) * GOLDEN_RATIO);
}

void rig_fill(void *memory, size_t bytes, uint64_t key)
{
    size_t at = 0;
    uint64_t word = word_at(at, key);
    for (; bytes - at >= sizeof word; at += sizeof word, word = word_at(at, key))
        memcpy((char *)memory + at, &word, sizeof word);
    memcpy((char *)memory + at, &word, bytes - at);
}

size_t rig_first_mismatch(const void *memory, size_t bytes, uint64_t key)
{
    const char *found = memory;
    size_t at = 0;
    uint64_t word = word_at(at, key);
    while (bytes - at >= sizeof word && memcmp(found + at, &word, sizeof word) == 0) {
        at += sizeof word;
        word = word_at(at, key);
    }
    for (const char *expected = (const char *)&word; at < bytes && found[at] == *expected; at++)
        expected++;
    return at;
}

/* Seeded inputs that look like prose or like a log of records, and a checksum for outputs. */
#pragma once
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORDS = 4096, WORD_BYTES = 16 };

struct text {
    char *bytes;
    size_t size, capacity;
};

static uint64_t random_state;
static char vocabulary[WORDS][WORD_BYTES];

static inline void require(int holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "failed: %s\n", what);
    exit(1);
}

static inline void *allocate(size_t size) {
    void *memory = malloc(size);
    require(memory != NULL, "allocating memory");
    return memory;
}

static inline unsigned below(unsigned limit) {
    random_state = random_state * 6364136223846793005u + 1442695040888963407u;
    return (unsigned)((random_state >> 32) * limit >> 32);
}

/* Call this first. The commonest words are English, and the rest are made of syllables. */
static inline void seed_data(unsigned seed) {
    static const char *const common[] = {
        "the", "of", "and", "to", "a", "in", "is", "that", "for", "with", "was", "on", "from",
        "which", "people", "between", "number", "water", "because", "system", "through", "market",
        "important", "morning", "language", "question", "river", "different", "history", "café"};
    static const char *const syllables[] = {
        "an", "ber", "con", "de", "el", "for", "gra", "hi", "in", "jo", "ka", "ly",
        "ment", "no", "or", "pre", "qui", "re", "st", "ter", "un", "ver", "wo", "ing"};
    random_state = seed;
    for (size_t i = 0; i < WORDS; i++) {
        if (i < sizeof common / sizeof *common) strcpy(vocabulary[i], common[i]);
        else
            for (unsigned left = 2 + below(2); left > 0; left--)
                strcat(vocabulary[i], syllables[below(sizeof syllables / sizeof *syllables)]);
    }
}

/* A word's frequency falls with its rank, roughly as Zipf's law has it. */
static inline const char *any_word(void) { return vocabulary[below(WORDS >> below(10))]; }

static inline void put(struct text *text, const char *string) {
    size_t size = strlen(string);
    if (text->size + size > text->capacity) {
        text->capacity = 2 * (text->size + size);
        text->bytes = realloc(text->bytes, text->capacity);
        require(text->bytes != NULL, "allocating memory");
    }
    memcpy(text->bytes + text->size, string, size);
    text->size += size;
}

static inline void put_number(struct text *text, unsigned number) {
    char digits[11] = "", *first = digits + 10;
    do *--first = (char)('0' + number % 10);
    while (number /= 10);
    put(text, first);
}

/* Appends `pattern`, with a random word for each $ and a random number for each %. */
static inline void put_pattern(struct text *text, const char *pattern) {
    for (; *pattern; pattern++) {
        if (*pattern == '$') put(text, any_word());
        else if (*pattern == '%') put_number(text, below(8u << below(12)));
        else put(text, (char[]){*pattern, 0});
    }
}

static inline struct text make_prose(size_t size) {
    static const char *const phrases[] = {"$ $ $ ", "$ $, ", "$ of the $ ", "$. The ", "$ (%) ",
                                          "$ $.\n\nIn ", "\"$ $\" ", "$ $ $ $ "};
    struct text text = {0};
    while (text.size < size) put_pattern(&text, phrases[below(sizeof phrases / sizeof *phrases)]);
    text.size = size;
    return text;
}

static inline struct text make_records(size_t size) {
    static const char *const events[] = {
        ",\"event\":\"view\",\"path\":\"/$/$.html\",\"status\":200,\"bytes\":%}\n",
        ",\"event\":\"order\",\"user\":%,\"items\":[%,%],\"city\":\"$\"}\n",
        ",\"event\":\"error\",\"status\":503,\"message\":\"no answer from $\"}\n"};
    struct text text = {0};
    for (unsigned time = 1700000000; text.size < size; time += below(40)) {
        put(&text, "{\"time\":");
        put_number(&text, time);
        put_pattern(&text, events[below(1 + below(sizeof events / sizeof *events))]);
    }
    text.size = size;
    return text;
}

static inline uint32_t checksum(uint32_t start, const void *data, size_t size) {
    uint64_t sum = start + size;
    const unsigned char *bytes = data;
    for (uint64_t word; size >= sizeof word; size -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        sum = (sum ^ sum >> 29 ^ word) * 0x9e3779b97f4a7c15u;
    }
    while (size--) sum = (sum ^ *bytes++) * 0x9e3779b97f4a7c15u;
    return (uint32_t)(sum ^ sum >> 32);
}

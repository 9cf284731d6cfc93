/* Reading PASSLAB_GC. An option that is not understood ends the process: ignoring it would give
 * a measurement of something other than what was asked for. */
#include "internal.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct passlab_options passlab_options;

static char *trimmed(char *text) {
    while (isspace((unsigned char)*text)) text++;
    char *end = text + strlen(text);
    while (end > text && isspace((unsigned char)end[-1])) *--end = '\0';
    return text;
}

/* A positive whole number, which K, M or G multiplies by a power of 1024. */
static uint64_t number(const char *name, const char *text) {
    static const char units[] = "KMG";
    char *end;
    errno = 0;
    uint64_t amount = strtoull(text, &end, 10);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    unsigned shift = unit ? 10 * (unsigned)(unit - units + 1) : 0;
    if (unit) end++;
    if (!isdigit((unsigned char)*text) || *end || errno || !amount || amount > UINT64_MAX >> shift)
        passlab_fail(EXIT_USAGE, "PASSLAB_GC: %s takes a positive whole number, not '%s'", name,
                     text);
    return amount << shift;
}

/* The file's absolute path, so that the program is free to change its folder. */
static const char *writable(const char *name, const char *path) {
    FILE *file = fopen(path, "a");
    if (!file) passlab_fail(EXIT_USAGE, "PASSLAB_GC: %s=%s: %s", name, path, strerror(errno));
    fclose(file);
    const char *absolute = realpath(path, NULL);
    return absolute ? absolute : path;
}

static void read_option(char *option) {
    const char *name = trimmed(strsep(&option, "="));
    const char *text = option ? trimmed(option) : "";
    if (!strcasecmp(name, "stress"))
        passlab_options.stress = number(name, text);
    else if (!strcasecmp(name, "heap"))
        passlab_options.heap_bytes = number(name, text);
    else if (!strcasecmp(name, "nursery"))
        passlab_options.nursery_bytes = number(name, text);
    else if (!strcasecmp(name, "stats"))
        passlab_options.stats_file = writable(name, text);
    else if (!strcasecmp(name, "pauses"))
        passlab_options.pauses_file = writable(name, text);
    else if (*name || *text)
        passlab_fail(EXIT_USAGE,
                     "PASSLAB_GC: '%s' is not an option "
                     "(valid: stress=N, heap=BYTES, nursery=BYTES, stats=FILE, pauses=FILE)",
                     name);
}

void passlab_read_options(void) {
    const char *given = getenv("PASSLAB_GC");
    char *rest = given ? strdup(given) : NULL;
    while (rest) read_option(strsep(&rest, ","));
}

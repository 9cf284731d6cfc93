/* Generates Markdown documents, parses them with GitHub's extensions, checks the trees against what
   was generated, and renders them in six formats. Arguments: SEED DOCUMENTS BLOCKS. */
#include "../_shared/data.h"
#include "cmark-gfm-core-extensions.h"
#include "cmark-gfm.h"

enum { WIDTH = 72, HTML_PASSES = 4 };
enum { HTML, XML, COMMONMARK, LATEX, MAN, PLAINTEXT, FORMATS };

static const char *const format_names[] = {"html", "xml", "commonmark", "latex", "man", "text"};
static const char *const extensions[] = {"table", "strikethrough", "autolink", "tagfilter",
                                         "tasklist"};

static const char *const spans[] = {
    "$ $ $ $", "$ $ $, $ $ $.", "$ $ $ $ $ $ $", "*$ $*", "**$ _$_ $**", "`$(%)`", "~~$~~",
    "[$ $](/$/% \"$\")", "![$](img/%.png)", "[$][ref%]", "<https://example.org/$?id=%>",
    "www.example.com/$", "user%@example.net", "$ &amp; $ &eacute; &#8364;", "\"$\" -- $'s...",
    "<kbd>$</kbd>", "\\*$\\* $_$", "$[^note%]"};

/* Each @ stands for a few spans. The first two are the headings. */
static const char *const blocks[] = {
    "## $ @\n", "$ @\n======\n", "$ @\n$ @\n$ @\n", "$ @  \n$ @\n",
    "- $ @\n- $ @\n  - $ @\n  - $\n- $\n", "1. $ @\n\n   $ @\n2. $ @\n", "* [ ] $ @\n* [x] $ @\n",
    "> $ @\n$ @\n>\n> > $ @\n", "```c\nif ($ < % && $) {\n\treturn \"$\";\n}\n```\n",
    "$:\n\n    $ = $ + %\n    $($)\n", "<div class=\"$\">\n<script>$</script>\n</div>\n", "***\n",
    "| $ | $ | $ |\n|:--|:-:|--:|\n| @ | $ | % |\n| $ | `$` | % |\n| $ \\| $ | @ | % |\n",
    "[ref%]: https://example.org/$ '$ $'\n", "[^note%]: $ @\n"};

/* Returns whether the block is a heading. */
static int put_block(struct text *text) {
    unsigned kind = below(sizeof blocks / sizeof *blocks);
    for (const char *at = blocks[kind]; *at; at++) {
        if (*at != '@') {
            put_pattern(text, (char[]){*at, 0});
            continue;
        }
        for (unsigned left = 1 + below(3); left > 0; left--) {
            put_pattern(text, spans[below(sizeof spans / sizeof *spans)]);
            if (left > 1) put(text, " ");
        }
    }
    put(text, "\n");
    return kind < 2;
}

static long count_nodes(cmark_node *root, int headings) {
    long nodes = 0;
    cmark_iter *iterator = cmark_iter_new(root);
    for (cmark_event_type event; (event = cmark_iter_next(iterator)) != CMARK_EVENT_DONE;) {
        if (event != CMARK_EVENT_ENTER) continue;
        nodes++;
        headings -= cmark_node_get_type(cmark_iter_get_node(iterator)) == CMARK_NODE_HEADING;
    }
    cmark_iter_free(iterator);
    require(headings == 0, "the number of headings");
    return nodes;
}

static char *render(int format, cmark_parser *parser, cmark_node *root, int options) {
    switch (format) {
    case XML: return cmark_render_xml(root, options);
    case COMMONMARK: return cmark_render_commonmark(root, options, WIDTH);
    case LATEX: return cmark_render_latex(root, options, WIDTH);
    case MAN: return cmark_render_man(root, options, WIDTH);
    case PLAINTEXT: return cmark_render_plaintext(root, options, WIDTH);
    default: return cmark_render_html(root, options, cmark_parser_get_syntax_extensions(parser));
    }
}

int main(int argc, char **argv) {
    static const int extras[HTML_PASSES] = {CMARK_OPT_DEFAULT, CMARK_OPT_SOURCEPOS, CMARK_OPT_SMART,
                                            CMARK_OPT_UNSAFE | CMARK_OPT_VALIDATE_UTF8};
    require(argc == 4, "reading the arguments SEED DOCUMENTS BLOCKS");
    seed_data(atoi(argv[1]));
    cmark_gfm_core_extensions_ensure_registered();
    size_t sizes[FORMATS] = {0};
    uint32_t sums[FORMATS] = {0};
    long nodes = 0;
    for (int document = 0; document < atoi(argv[2]); document++) {
        struct text text = {0};
        int headings = 0;
        for (int left = atoi(argv[3]); left > 0; left--) headings += put_block(&text);
        /* HTML is the usual output, so it is made under several options, then one other format. */
        for (int pass = 0; pass <= HTML_PASSES; pass++) {
            int format = pass < HTML_PASSES ? HTML : XML + document % (FORMATS - XML);
            int options = CMARK_OPT_FOOTNOTES | extras[pass % HTML_PASSES];
            cmark_parser *parser = cmark_parser_new(options);
            for (size_t i = 0; i < sizeof extensions / sizeof *extensions; i++) {
                cmark_syntax_extension *extension = cmark_find_syntax_extension(extensions[i]);
                require(extension != NULL, extensions[i]);
                cmark_parser_attach_syntax_extension(parser, extension);
            }
            cmark_parser_feed(parser, text.bytes, text.size);
            cmark_node *root = cmark_parser_finish(parser);
            nodes += count_nodes(root, headings);
            char *output = render(format, parser, root, options);
            size_t size = strlen(output);
            sizes[format] += size;
            sums[format] = checksum(sums[format], output, size);
            free(output);
            cmark_node_free(root);
            cmark_parser_free(parser);
        }
        free(text.bytes);
    }
    printf("%ld nodes\n", nodes);
    for (int i = 0; i < FORMATS; i++)
        printf("%s: %zu bytes, checksum %08x\n", format_names[i], sizes[i], sums[i]);
    return 0;
}

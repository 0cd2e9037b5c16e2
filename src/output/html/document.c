#include "document.h"

#include "asm/embed.h"

#include <zlib.h>

EMBED_FILE(page_script, PAGE_FOLDER "/all.js");
EMBED_FILE(page_script_sum, PAGE_FOLDER "/all.js.sha256");
EMBED_FILE(page_style, PAGE_FOLDER "/all.css");
EMBED_FILE(page_style_sum, PAGE_FOLDER "/all.css.sha256");

static void write_base64(FILE *out, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    char *text = must_alloc(size / 3 + 1, 4);
    size_t length = 0;

    for (size_t at = 0; at < size; at += 3) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (at + i < size ? bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            text[length++] = at + i <= size ? digits[group >> (18 - 6 * i) & 63] : '=';
    }
    fwrite(text, 1, length, out);
    free(text);
}

/* `hex` is what sha256sum printed. */
static void write_policy_for(FILE *out, const char *directive, const char *hex)
{
    uint8_t sum[32];

    for (size_t i = 0; i < sizeof sum; i++)
        sum[i] = strtoul((char[]){hex[2 * i], hex[2 * i + 1], '\0'}, NULL, 16);
    fprintf(out, "; %s 'sha256-", directive);
    write_base64(out, sum, sizeof sum);
    fputc('\'', out);
}

void document_begin(FILE *out, const char *kind)
{
    fputs("<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" "
          "content=\"default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:",
          out);
    write_policy_for(out, "script-src", page_script_sum);
    write_policy_for(out, "style-src", page_style_sum);
    fprintf(out,
            "\">\n<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<meta name=\"generator\" content=\"fnstat " FNSTAT_VERSION "\">\n"
            "<link rel=\"icon\" href=\"data:,\">\n" /* or a browser would ask a server for one */
            "<title>fnstat %s</title>\n<style>%s</style>\n<body data-kind=\"%s\">\n"
            "<p class=\"nothing\">Loading. If this stays, the file is cut short, or its script is "
            "not allowed to run.</p>\n",
            kind, page_style, kind);
}

void document_end(FILE *out)
{
    fprintf(out, "<script type=\"module\">%s</script>\n</body>\n</html>\n", page_script);
}

static void put_part(FILE *out, const char *name, size_t width, const void *bytes, size_t size)
{
    uLongf packed_size = compressBound(size);
    uint8_t *packed = must_alloc(packed_size, 1);

    if (compress(packed, &packed_size, bytes, size) != Z_OK)
        memory_run_out(); /* nothing else can fail */
    fprintf(out, "<script type=\"text/plain\" data-name=\"%s\" data-width=\"%zu\">", name, width);
    write_base64(out, packed, packed_size);
    fputs("</script>\n", out);
    free(packed);
}

/* All the lowest bytes come first, then all the next, since like bytes deflate well together. */
void document_put_column(FILE *out, const char *name, column *numbers)
{
    size_t width = 1;

    array_each (number, numbers)
        while (width < sizeof *number && *number >> (8 * width))
            width++;

    uint8_t *bytes = must_alloc(numbers->count, width);
    for (size_t plane = 0; plane < width; plane++)
        for (size_t i = 0; i < numbers->count; i++)
            bytes[plane * numbers->count + i] = numbers->items[i] >> (8 * plane);
    put_part(out, name, width, bytes, numbers->count * width);
    free(bytes);
    array_free(numbers);
}

void facts_open(struct facts *facts)
{
    *facts = (struct facts){0};
    facts->json.out = text_stream(&facts->text, &facts->size);
    json_open(&facts->json, NULL, '{', JSON_ONE_LINE);
}

void document_put_facts(FILE *out, struct facts *facts)
{
    json_close(&facts->json, '}');
    text_stream_close(facts->json.out);
    put_part(out, "facts", 1, facts->text, facts->size);
    free(facts->text);
}

/* Loads any bytes as an image and asks it every kind of question. Bytes that are no ELF file are
 * tried as a symbol and as a query.
 *
 * The ELF seeds are tests/programs/image's plain.c, library.c and unwind.cpp, built by gcc and
 * clang with -g -O2 -shared -nostdlib -Wl,-z,noseparate-code,-z,norelro; and rules.s likewise.
 * Others are go_table.s, names/shop.f90, and plain.c in each form that distributions ship. */
#include "binary/image.h"
#include "binary/image/names/names.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_BODIES = 200, MOST_PLACES = 4, STACK_WORDS = 32, STACK_START = 0x7000 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Every register and word points into the stack, so that rules which load from them get far. */
static void unwind_from(struct image *image, uint64_t address)
{
    struct unwinding *unwinding = image_unwinding_at(image, address);
    struct frame_registers registers = {.known = (1U << UNWIND_REGISTERS) - 1};
    uint64_t words[STACK_WORDS];
    const struct stack_copy stack = {STACK_START, sizeof words, (const uint8_t *)words};

    if (!unwinding)
        return;
    for (size_t i = 0; i < STACK_WORDS; i++)
        words[i] = STACK_START + (i * 5 + 3) % STACK_WORDS * sizeof *words;
    memcpy(registers.of, words, sizeof registers.of);
    registers.of[X86_RSP] = STACK_START;

    struct frame_registers before = registers;
    if (unwinding_apply(unwinding, &stack, &registers) != UNWOUND_TO_CALLER &&
        (registers.known != before.known || memcmp(registers.of, before.of, sizeof before.of) != 0))
        abort(); /* the sampler goes on from them by other means */
    unwinding_apply(unwinding, &(struct stack_copy){0}, &registers);
    free(unwinding);
}

static void ask_about_source(struct image *image, uint64_t address)
{
    const struct body *outer = image_body_at(image, address);

    if (!outer)
        return;
    image_position_at(image, outer, address);
    for (const struct body *site = image_innermost_at(image, outer, address);
         site->kind == BODY_INLINE; site = site->parent)
        if (site->depth != site->parent->depth + 1)
            abort(); /* a walk outwards must come to the outer function */
}

static void ask_about_address(struct image *image, uint64_t address)
{
    struct address_range range;
    struct value_location frame;
    landing_pads landings = {0};
    uint64_t value;

    image_extent_at(image, address, &range);
    image_frame_at(image, address, &frame);
    image_landing_pads_at(image, address, &landings);
    image_pointer(image, address, &value);
    image_callee_name(image, address);
    unwind_from(image, address);
    ask_about_source(image, address);
    array_free(&landings);
}

static void ask_about_body(struct image *image, const struct body *body)
{
    line_rows rows = {0};
    body_list again = {0};
    uint64_t reached = 0;

    array_each (range, &body->ranges) {
        if (range->start < reached || range->end <= range->start)
            abort(); /* callers rely on sorted ranges with none empty */
        reached = range->end;
        uint64_t length = range->end - range->start;
        for (uint64_t back = 0; back < length; back += length / MOST_PLACES + 1)
            ask_about_address(image, range->end - 1 - back);
    }
    image_rows_in(image, body->outer ? body->outer : body, &rows);
    again = image_find(image, &(struct image_query){.text = body->signature});
    array_free(&again);
    array_free(&rows);
}

static void ask_about_image(struct image *image)
{
    struct nearest nearest = {.wanted = "plain"};
    struct address_range range;
    struct error err = {0};
    struct findings findings = {0};
    line_rows rows = {0};

    image_symbol(image, "work", &range);
    image_imports(image, "puts");
    findings = image_investigate(image, &(struct image_query){"*", MATCH_GLOB, false});
    for (size_t i = 0; i < findings.bodies.count && i < MOST_BODIES; i++)
        ask_about_body(image, findings.bodies.items[i]);
    array_each (code, &image_facts(image)->code)
        ask_about_address(image, code->end - 1);
    image_rows_of_file(image, "plain.c", &rows);
    image_offer_names(image, &nearest);
    image_offer_files(image, &nearest);
    nearest_suggest(&nearest, &err);
    findings_free(&findings);
    array_free(&rows);
}

static void try_as_name(const uint8_t *data, size_t size)
{
    char *text = memcpy(must_alloc(size + 1, 1), data, size);

    for (int is_go = 0; is_go <= 1; is_go++) {
        struct names *names = names_of_symbol(text, is_go);
        struct matcher matcher =
            matcher_new(&(struct image_query){.text = is_go ? text : names->name});
        matcher_admits(&matcher, text);
        if (matcher_fit(&matcher, names, text, true) != FIT_WHOLE)
            abort(); /* a function must answer to its symbol and to its name */
        matcher_free(&matcher);
        free(names);
    }

    free(names_of_ada(text));

    struct names *names = names_of_signature(text_copy("a::B<int const*>::operator()(char) const"));
    struct matcher matcher = matcher_new(&(struct image_query){.text = text});
    matcher_fit(&matcher, names, NULL, true);
    matcher_free(&matcher);
    free(names);
    free(text);
}

static void try_as_image(const uint8_t *data, size_t size, const char *path)
{
    struct error err;
    struct image *image = image_open_memory(data, size, path, &err);

    if (image)
        ask_about_image(image);
    image_close(image);
}

/* A package is a file beside the program. These bytes have the sections of both. */
static void try_as_own_package(const uint8_t *data, size_t size)
{
    char package[] = P_tmpdir "/fuzzed-XXXXXX.dwp";
    int fd = mkstemps(package, (int)strlen(".dwp"));
    char *program = text_copy_part(package, strlen(package) - strlen(".dwp"));

    if (fd < 0 || write(fd, data, size) != (ssize_t)size || close(fd) != 0)
        abort();
    try_as_image(data, size, program);
    (void)unlink(package);
    free(program);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    (void)unsetenv("DEBUGINFOD_URLS"); /* made-up build IDs are not for real servers */
    if (size == 0 || data[0] != 0x7f)
        try_as_name(data, size);
    else if (memmem(data, size, ".debug_cu_index", strlen(".debug_cu_index")))
        try_as_own_package(data, size);
    else
        try_as_image(data, size, "/nonexistent/fuzzed");
    return 0;
}

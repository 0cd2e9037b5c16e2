/* How well a function's names fit a query, and which word a symbol needs to be worth demangling. */
#include "names.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* Words that a demangler can print in a name although the symbol does not spell them. */
static const char abbreviated_words[] =
    " std allocator basic_string string basic_istream istream basic_ostream ostream "
    "basic_iostream iostream this ";
static const char made_up_words[] =
    " operator new delete co_await lambda unnamed type closure shim vtable reify default arg "
    "non virtual covariant return thunk to TLS init wrapper function for transaction clone "
    "anonymous namespace char_traits void bool signed unsigned char wchar_t char8_t char16_t "
    "char32_t short int long __int128 float __float128 double const volatile decltype nullptr auto "
    "as dyn mut fn unsafe extern str i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f32 f64 ";

static char *copy_of(struct slice slice)
{
    return text_copy_part(slice.text, slice.length);
}

static size_t word_length(const char *text, const char *end)
{
    size_t length = 0;

    while (text + length < end && is_word_letter(text[length]))
        length++;
    return length;
}

static bool is_ascii(struct slice text)
{
    for (size_t i = 0; i < text.length; i++)
        if (text.text[i] & 0x80)
            return false;
    return true;
}

static bool is_operator(struct slice base)
{
    size_t word = strlen("operator");

    return base.length > word && text_starts_with(base.text, "operator") &&
           !is_word_letter(base.text[word]);
}

static char *key_of_component(struct slice base)
{
    const char *end = base.text + base.length, *space = memrchr(base.text, ' ', base.length);
    const char *start = space ? space + 1 : base.text; /* as in "virtual thunk to Shape" */
    struct slice longest = {start, 0};

    if (!base.length || !is_ascii(base) || *base.text == '{' || *base.text == '(' ||
        is_operator(base))
        return NULL;
    for (const char *at = start; at < end && (at == start || at[-1] != '!');
         at += word_length(at, end) + 1)
        if (word_length(at, end) > longest.length)
            longest = (struct slice){at, word_length(at, end)};

    char *word = text_format(" %.*s ", (int)longest.length, longest.text);
    bool is_spelt = longest.length && !strstr(abbreviated_words, word);
    free(word);
    return is_spelt ? copy_of(longest) : NULL;
}

static const char *codes_of_operator(struct slice base)
{
    static const char *const codes[][2] = {
        {"+", "plps"},    {"-", "ming"},     {"*", "mlde"},       {"&", "anad"}, {"/", "dv"},
        {"%", "rm"},      {"|", "or"},       {"^", "eo"},         {"~", "co"},   {"!", "nt"},
        {"=", "aS"},      {"+=", "pL"},      {"-=", "mI"},        {"*=", "mL"},  {"/=", "dV"},
        {"<<", "ls"},     {">>", "rs"},      {"==", "eq"},        {"!=", "ne"},  {"<", "lt"},
        {">", "gt"},      {"<=", "le"},      {">=", "ge"},        {"<=>", "ss"}, {"++", "pp"},
        {"--", "mm"},     {"->", "pt"},      {"()", "cl"},        {"[]", "ix"},  {" new", "nw"},
        {" new[]", "na"}, {" delete", "dl"}, {" delete[]", "da"},
    };
    size_t word = strlen("operator");

    if (!is_operator(base))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (slice_is((struct slice){base.text + word, base.length - word}, codes[i][0]))
            return codes[i][1];
    return NULL;
}

static void choose_key_of_name(struct matcher *matcher)
{
    if (matcher->path.count)
        matcher->operator_codes =
            codes_of_operator(matcher->path.items[matcher->path.count - 1].base);
    for (size_t i = matcher->path.count; i > 0 && !matcher->key; i--) {
        matcher->key = key_of_component(matcher->path.items[i - 1].base);
        matcher->key_is_in_last = i == matcher->path.count;
    }

    const char *dot =
        strrchr(matcher->demangled ? matcher->demangled->name : matcher->query.text, '.');
    if (matcher->key && dot && !strstr(dot, matcher->key))
        matcher->key_is_in_last = false;
}

/* The longest word before the first bracket or escape. */
static void choose_key_of_pattern(struct matcher *matcher)
{
    const char *text = matcher->query.text, *end = text + strcspn(text, "[\\<({!");

    if (!is_ascii(slice_of(text)))
        return;
    for (const char *at = text; at < end; at += word_length(at, end) + 1) {
        char *word = copy_of((struct slice){at, word_length(at, end)});
        if (strstr(abbreviated_words, word) || strstr(made_up_words, word) ||
            (matcher->key && strlen(word) <= strlen(matcher->key))) {
            free(word);
        } else {
            free(matcher->key);
            matcher->key = word;
        }
    }
}

struct matcher matcher_new(const struct image_query *query)
{
    struct matcher matcher = {.query = *query};

    if (query->match == MATCH_NAME) {
        if (name_is_mangled(query->text))
            matcher.demangled = names_of_symbol(query->text, false);
        else
            matcher.demangled = names_of_fortran(query->text);
        matcher.path =
            path_parse(slice_of(matcher.demangled ? matcher.demangled->signature : query->text));
        matcher.dotted_path = path_parse_dotted(slice_of(query->text));
        choose_key_of_name(&matcher);
    } else {
        choose_key_of_pattern(&matcher);
    }
    if (matcher.key && strpbrk(matcher.key, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
        matcher.lower_key = name_in_case(matcher.key, false);
    return matcher;
}

void matcher_free(struct matcher *matcher)
{
    array_free(&matcher->path);
    array_free(&matcher->dotted_path);
    free(matcher->demangled);
    free(matcher->key);
    free(matcher->lower_key);
}

static bool has_operator(const char *symbol, const char *codes)
{
    for (const char *at = symbol; *at; at++) {
        for (const char *code = codes; *code; code += 2)
            if (at[0] == code[0] && at[1] == code[1])
                return true;
    }
    return false;
}

bool matcher_admits(const struct matcher *matcher, const char *linker_name)
{
    if (matcher->key && *linker_name == 'M' && name_is_fortran_program(slice_of(linker_name)))
        return true;
    if (matcher->key && !strstr(linker_name, matcher->key) &&
        (!matcher->lower_key || name_is_mangled(linker_name) ||
         !strstr(linker_name, matcher->lower_key)))
        return false;
    return !matcher->operator_codes || !name_is_mangled(linker_name) ||
           has_operator(linker_name, matcher->operator_codes);
}

/* Every scheme writes an identifier after its length. */
static bool spells(const char *symbol, struct slice base)
{
    char *word = key_of_component(base);
    char *counted = word ? text_format("%zu%s", strlen(word), word) : NULL;
    bool is_spelt = !word || strstr(symbol, strlen(word) == base.length ? counted : word);

    free(counted);
    free(word);
    return is_spelt;
}

bool matcher_suspects(const struct matcher *matcher, const struct names *names)
{
    const char *symbol = names->unread_symbol;

    if (!symbol || matcher->demangled || !matcher_admits(matcher, symbol))
        return false;
    array_each (component, name_is_of_d(symbol) ? &matcher->dotted_path : &matcher->path)
        if (!spells(symbol, component->base))
            return false;
    return true;
}

static enum fit fit_of(bool is_whole, bool is_loose)
{
    if (is_whole)
        return is_loose ? FIT_LOOSE : FIT_WHOLE;
    return is_loose ? FIT_LOOSE_SUFFIX : FIT_SUFFIX;
}

static bool agrees_if_given(struct slice wanted, struct slice actual)
{
    return !wanted.length || spelt_alike(wanted, actual);
}

static bool bases_agree(struct slice wanted, struct slice actual)
{
    return slices_equal(wanted, actual) || (is_operator(wanted) && spelt_alike(wanted, actual));
}

static bool components_agree(const struct component *wanted, const struct component *actual)
{
    return bases_agree(wanted->base, actual->base) &&
           agrees_if_given(wanted->arguments, actual->arguments) &&
           agrees_if_given(wanted->parameters, actual->parameters) &&
           agrees_if_given(wanted->qualifiers, actual->qualifiers);
}

/* `Display` will do for `core::fmt::Display`. */
static bool traits_agree(struct slice wanted_text, struct slice actual_text)
{
    name_path wanted = path_parse(wanted_text), actual = path_parse(actual_text);
    bool agree = wanted.count <= actual.count;

    for (size_t i = 1; agree && i <= wanted.count; i++)
        agree = components_agree(&wanted.items[wanted.count - i], &actual.items[actual.count - i]);
    array_free(&wanted);
    array_free(&actual);
    return agree;
}

static enum fit fit_of_paths(const name_path *wanted, const name_path *actual)
{
    size_t wanted_left = wanted->count, actual_left = actual->count;
    bool is_loose = false;

    while (wanted_left && actual_left) {
        const struct component *want = &wanted->items[wanted_left - 1];
        const struct component *have = &actual->items[--actual_left];
        if (components_agree(want, have) &&
            (!want->trait.length || traits_agree(want->trait, have->trait))) {
            is_loose |=
                want->parameters.length && have->qualifiers.length && !want->qualifiers.length;
            is_loose |= have->trait.length && !want->trait.length;
            wanted_left--;
        } else if (!component_is_implied(have)) {
            return FIT_NONE;
        }
    }
    while (actual_left && component_is_implied(&actual->items[actual_left - 1]))
        actual_left--;
    return wanted_left || !wanted->count ? FIT_NONE : fit_of(actual_left == 0, is_loose);
}

static enum fit fit_of_scoped(const struct matcher *matcher, const struct names *names)
{
    bool is_d = names->style == STYLE_D;
    name_path actual = (is_d ? path_parse_dotted : path_parse)(slice_of(names->signature));
    enum fit fit = fit_of_paths(is_d ? &matcher->dotted_path : &matcher->path, &actual);
    bool needs_whole = names->style == STYLE_SPECIAL || text_starts_with(matcher->query.text, "::");

    array_free(&actual);
    return needs_whole && fit < FIT_LOOSE ? FIT_NONE : fit;
}

/* The fit is loose, so that a C function which is spelt exactly so comes first. */
static enum fit fit_in_any_case(const char *wanted, const struct names *names)
{
    char *lower = name_in_case(wanted, false), *upper = name_in_case(wanted, true);
    char *name = name_in_case(names->name, false);
    char *ending = text_format("%s%s", names_separator(names), lower);
    enum fit fit = FIT_NONE;

    if (strcmp(name, lower) == 0 && (!names->is_guessed || strcmp(wanted, upper) == 0))
        fit = FIT_LOOSE;
    else if (text_ends_with(name, ending))
        fit = FIT_SUFFIX;
    free(lower);
    free(upper);
    free(name);
    free(ending);
    return fit;
}

static enum fit fit_of_go_text(const char *wanted, const char *name, bool is_loose)
{
    if (!text_ends_with(name, wanted))
        return FIT_NONE;

    size_t dropped = strlen(name) - strlen(wanted);
    if (dropped && name[dropped - 1] != '.' && name[dropped - 1] != '/')
        return FIT_NONE;
    return fit_of(dropped == 0, is_loose);
}

static enum fit fit_of_go(const char *wanted, const char *name)
{
    const char *open = strstr(name, ".(*"), *close = open ? strchr(open, ')') : NULL;
    enum fit fit = fit_of_go_text(wanted, name, false);
    if (fit || !close)
        return fit;

    const char *type = open + strlen(".(*");
    char *plain =
        text_format("%.*s.%.*s%s", (int)(open - name), name, (int)(close - type), type, close + 1);
    fit = fit_of_go_text(wanted, plain, true);
    free(plain);
    return fit;
}

static bool is_symbol(const char *text, const struct names *names, const char *symbol)
{
    return symbol &&
           (strcmp(text, symbol) == 0 ||
            (strlen(text) == names->stem_length && strncmp(text, symbol, names->stem_length) == 0));
}

/* gcc gives an inlined constructor another symbol than any real copy has, and a static none. */
static bool is_inlined_copy(const struct matcher *matcher, const struct names *names)
{
    const struct names *wanted = matcher->demangled;

    if (wanted->kind == BODY_FUNCTION && wanted->style == names->style &&
        (names->style == STYLE_FORTRAN ||
         (names->style == STYLE_D && !text_ends_with(names->signature, ")"))))
        return strcmp(wanted->name, names->name) == 0;
    return wanted->kind == BODY_FUNCTION && matcher->path.count &&
           matcher->path.items[matcher->path.count - 1].parameters.length &&
           spelt_alike(slice_of(wanted->signature), slice_of(names->signature));
}

static enum fit fit_of_name(const struct matcher *matcher, const struct names *names,
                            const char *symbol, bool is_inline)
{
    const char *text = matcher->query.text;

    /* Before the symbol, since the inlined copies have none and must fit as well as it does. */
    enum fit fit = names_ignore_case(names) && strcmp(text, names->name) != 0
                       ? fit_in_any_case(text, names)
                       : FIT_NONE;
    if (fit)
        return fit;
    if (names->implied_symbol && strcmp(text, names->implied_symbol) == 0)
        return FIT_WHOLE;
    if (strcmp(text, names->name) == 0 || strcmp(text, names->signature) == 0 ||
        is_symbol(text, names, symbol))
        return FIT_WHOLE;
    if (matcher->demangled)
        return is_inline && is_inlined_copy(matcher, names) ? FIT_WHOLE : FIT_NONE;
    if (names->style == STYLE_GO)
        return fit_of_go(text, names->name);
    return names_ignore_case(names) ? FIT_NONE : fit_of_scoped(matcher, names);
}

static bool fits_text(const struct image_query *query, const char *text, bool ignores_case)
{
    if (query->match == MATCH_GLOB)
        return fnmatch(query->text, text, ignores_case ? FNM_CASEFOLD : 0) == 0;
    if (query->match == MATCH_SUBSTRING)
        return (ignores_case ? strcasestr : strstr)(text, query->text) != NULL;
    return (ignores_case ? strcasecmp : strcmp)(text, query->text) == 0;
}

/* Only a pattern that looks like a signature or a mangled symbol is tried on those, or `*Shape*`
 * would find every function that takes one. Other symbols say no more than their names do. */
static bool fits_pattern(const struct image_query *query, const struct names *names,
                         const char *symbol)
{
    bool is_tried_on_symbol = names_ignore_case(names) || name_is_mangled(query->text);

    return fits_text(query, names->name, names_ignore_case(names) && !names->is_guessed) ||
           (strpbrk(query->text, "(<") && fits_text(query, names->signature, false)) ||
           (symbol && is_tried_on_symbol && fits_text(query, symbol, false));
}

bool body_fits(const struct body *body, const struct image_query *query)
{
    /* A pattern treats every language that ignores case alike. */
    struct names names = {body->name, body->signature,
                          .style = body->ignores_case ? STYLE_FORTRAN : STYLE_PLAIN};

    return fits_pattern(query, &names, body->symbol);
}

enum fit matcher_fit(const struct matcher *matcher, const struct names *names, const char *symbol,
                     bool is_inline)
{
    const struct image_query *query = &matcher->query;

    if (query->match == MATCH_NAME)
        return fit_of_name(matcher, names, symbol, is_inline);
    return fits_pattern(query, names, symbol) ? FIT_WHOLE : FIT_NONE;
}

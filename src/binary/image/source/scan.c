#include "scan.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

struct scope {
    struct surroundings surroundings;
    unsigned brackets; /* that are open around it */
    unsigned first_line;
    bool is_loop;
};

struct scanner {
    struct image *image;
    struct source_text *text;
    const char *at, *line_start;
    unsigned line;
    unsigned brackets;          /* round and square */
    ARRAY(struct scope) scopes; /* that are open in a function's body */
    unsigned open_ifs;          /* of the preprocessor, in a function's body */
    bool in_directive, in_assertion;
    uint64_t macro; /* the hash of the directive's first name that has brackets */

    /* The declaration that is being read, or whose body is. */
    struct slice name;
    const char *kept_name;
    unsigned first_line;
    bool has_parameters, name_is_next, is_namespace;

    enum guard coming;       /* whose condition is being read */
    enum guard of_statement; /* which has no braces */
    bool is_bracketed;       /* as in C, where what follows needs no braces */
    bool statement_repeats;
    bool has_label;
};

static const char *const tests[] = {"if", "switch", "match", "select", "catch"};
static const char *const loops[] = {"for", "while"};
static const char *const unguarded_loops[] = {"do", "loop"};
static const char *const exits[] = {"return", "throw", "goto", "break", "continue"};
static const char *const constants[] = {"true", "false", "NULL", "nullptr", "nil", "None"};
static const char *const not_names[] = {"func", "pub", "alignas", "decltype", "__attribute__"};

static bool is_among(struct slice word, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (word.text[0] == words[i][0] && slice_is(word, words[i]))
            return true;
    return false;
}

static bool is_of_word(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_' || letter & 0x80;
}

uint64_t source_word_hash(struct slice word)
{
    char start[128];

    *(char *)mempcpy(start, word.text, MIN(word.length, sizeof start - 1)) = '\0';
    return text_hash(start);
}

static void start_statement(struct scanner *scanner)
{
    scanner->coming = scanner->of_statement = GUARD_NONE;
    scanner->statement_repeats = scanner->is_bracketed = scanner->in_assertion = false;
}

static void start_declaration(struct scanner *scanner)
{
    scanner->name = (struct slice){0};
    scanner->kept_name = NULL;
    scanner->first_line = scanner->line;
    scanner->brackets = scanner->open_ifs = 0;
    scanner->has_parameters = scanner->name_is_next = scanner->is_namespace = false;
    scanner->has_label = false;
    start_statement(scanner);
}

static void skip_to(struct scanner *scanner, const char *end)
{
    while (scanner->at < end) {
        if (*scanner->at++ == '\n') {
            scanner->line++;
            scanner->line_start = scanner->at;
        }
    }
}

static struct scope *innermost_scope(const struct scanner *scanner)
{
    return &scanner->scopes.items[scanner->scopes.count - 1];
}

static struct surroundings surroundings_of(const struct scanner *scanner)
{
    if (!scanner->scopes.count)
        return (struct surroundings){.may_repeat = scanner->in_directive};

    struct surroundings scope = innermost_scope(scanner)->surroundings;
    return (struct surroundings){
        .guard = MAX(scope.guard, scanner->of_statement),
        .guarded_from = scanner->of_statement ? scanner->line : scope.guarded_from,
        .may_repeat = scope.may_repeat || scanner->statement_repeats || scanner->has_label,
    };
}

static void note_change(struct scanner *scanner, uint64_t place)
{
    __auto_type changes = &scanner->text->changes;
    struct surroundings now = surroundings_of(scanner);
    const struct source_change *last = changes->count ? &changes->items[changes->count - 1] : NULL;

    if (!last || now.guard != last->surroundings.guard ||
        now.guarded_from != last->surroundings.guarded_from ||
        now.may_repeat != last->surroundings.may_repeat)
        array_push(changes, (struct source_change){place, now});
}

static void skip_literal(struct scanner *scanner)
{
    char quote = *scanner->at;
    const char *end = scanner->at + 1;

    /* A Rust lifetime, or a separator of digits. */
    if (quote == '\'' && end[0] && end[0] != '\\' && end[1] != '\'') {
        scanner->at++;
        return;
    }
    while (*end && *end != quote && (*end != '\n' || quote == '`'))
        end += *end == '\\' && end[1] && quote != '`' ? 2 : 1;
    skip_to(scanner, end + (*end == quote));
}

static struct slice word_at(const char *text)
{
    struct slice word = {text, 0};

    while (is_of_word(text[word.length]))
        word.length++;
    return word;
}

static bool has_literal_argument(const char *at)
{
    enum { LONGEST_LIST = 256 };
    unsigned depth = 0;

    at += strcspn(at, "(;\n");
    for (size_t i = 0; *at == '(' && at[i] && i < LONGEST_LIST && (depth || !i); i++) {
        depth += (at[i] == '(') - (at[i] == ')');
        if (depth != 1 || (at[i] != '(' && at[i] != ','))
            continue;
        struct slice word = word_at(at + i + 1 + strspn(at + i + 1, " \t\n-"));
        char after = word.text[word.length];
        if ((after == ',' || after == ')') &&
            (isdigit((unsigned char)*word.text) || is_among(word, constants, COUNT_OF(constants))))
            return true;
    }
    return false;
}

static void add_call(struct scanner *scanner, struct slice word)
{
    if (!scanner->kept_name && scanner->name.text)
        scanner->kept_name =
            image_keep(scanner->image, text_copy_part(scanner->name.text, scanner->name.length));
    array_push(&scanner->text->calls,
               (struct source_call){source_word_hash(word), scanner->line, scanner->first_line,
                                    scanner->in_directive ? NULL : scanner->kept_name,
                                    scanner->macro,
                                    !scanner->open_ifs && !scanner->in_assertion &&
                                        has_literal_argument(scanner->at)});
}

/* It guards the rest of the function, or of the innermost loop. */
static void add_way_out(struct scanner *scanner, bool leaves_only_loop)
{
    for (size_t i = scanner->scopes.count; i > 0; i--) {
        struct scope *scope = &scanner->scopes.items[i - 1];
        scope->surroundings.guard = GUARD_TEST;
        scope->surroundings.guarded_from = scanner->line;
        if (leaves_only_loop && scope->is_loop)
            break;
    }
}

static void start_condition(struct scanner *scanner, enum guard guard, const char *next)
{
    scanner->coming = guard;
    scanner->is_bracketed = *next == '(';
}

static void read_word_of_body(struct scanner *scanner, struct slice word, const char *next)
{
    bool starts_line = word.text == scanner->line_start + strspn(scanner->line_start, " \t");

    scanner->in_assertion |= memmem(word.text, word.length, "assert", strlen("assert")) != NULL;
    scanner->has_label |= starts_line && next[0] == ':' && next[1] != ':' && next[1] != '=' &&
                          !scanner->brackets && !slice_is(word, "default");
    scanner->statement_repeats |= is_among(word, loops, COUNT_OF(loops)) ||
                                  is_among(word, unguarded_loops, COUNT_OF(unguarded_loops));
    if (is_among(word, tests, COUNT_OF(tests)))
        start_condition(scanner, GUARD_TEST, next);
    else if (is_among(word, loops, COUNT_OF(loops)))
        start_condition(scanner, GUARD_LOOP, next);
    else if (slice_is(word, "else"))
        scanner->of_statement = GUARD_TEST;
    else if (is_among(word, exits, COUNT_OF(exits)) && surroundings_of(scanner).guard)
        add_way_out(scanner, (*word.text == 'b' || *word.text == 'c') && strchr(";}\n", *next));
    else if (*next == '(' || *next == '<' || text_starts_with(next, "::<"))
        add_call(scanner, word);
}

/* Attributes are often hidden in macros, whose names are in capitals. */
static bool may_name_function(struct slice word)
{
    bool is_macro = word.length > strspn(word.text, "_") + 3;

    for (size_t i = 0; i < word.length; i++)
        is_macro &= !islower((unsigned char)word.text[i]);
    return !is_macro && !is_among(word, not_names, COUNT_OF(not_names));
}

static void read_word(struct scanner *scanner)
{
    struct slice word = word_at(scanner->at);

    scanner->at += word.length;

    const char *next = scanner->at + strspn(scanner->at, " \t");
    if (scanner->in_directive) {
        if (*next == '(')
            add_call(scanner, word);
        if (*next == '(' && !scanner->macro)
            scanner->macro = source_word_hash(word);
    } else if (scanner->scopes.count) {
        read_word_of_body(scanner, word, next);
    } else if (!scanner->brackets && !scanner->name.text) {
        if (scanner->name_is_next || slice_is(word, "operator") ||
            (*next == '(' && may_name_function(word)))
            scanner->name = word;
        scanner->name_is_next = slice_is(word, "fn");
        scanner->is_namespace |= slice_is(word, "namespace");
    }
}

static void open_scope(struct scanner *scanner)
{
    struct scope scope = {surroundings_of(scanner), scanner->brackets, scanner->line,
                          scanner->statement_repeats};

    scope.surroundings.guard = MAX(scope.surroundings.guard, scanner->coming);
    if (scanner->coming)
        scope.surroundings.guarded_from = scanner->line;
    array_push(&scanner->scopes, scope);
    start_statement(scanner);
    scanner->brackets = 0;
}

static void close_scope(struct scanner *scanner)
{
    struct scope closed = *innermost_scope(scanner);

    scanner->brackets = closed.brackets;
    start_statement(scanner);
    if (--scanner->scopes.count == 0)
        start_declaration(scanner);
    /* All of a loop may lead round to a way out that is in it. */
    for (size_t i = 0; i < scanner->scopes.count && closed.is_loop; i++)
        if (scanner->scopes.items[i].surroundings.guarded_from >= closed.first_line)
            scanner->scopes.items[i].surroundings.guarded_from = scanner->line;
}

/* Whether what comes next is a block, or a line that is indented further. */
static bool governs(const struct scanner *scanner, const char *next)
{
    const char *end = memrchr(scanner->at, '\n', (size_t)(next - scanner->at));

    return *next == '{' || (end && is_of_word(*next) &&
                            (size_t)(next - end - 1) > strspn(scanner->line_start, " \t"));
}

static void read_mark_of_body(struct scanner *scanner, char mark)
{
    const char *next = scanner->at + strspn(scanner->at, " \t\r\n");

    if (mark == ')' && !scanner->brackets && !scanner->coming && governs(scanner, next))
        scanner->statement_repeats = true; /* as `list_for_each(item, list)` does */
    if (mark == '{') {
        open_scope(scanner);
    } else if (mark == '}') {
        close_scope(scanner);
    } else if (mark == ')' && !scanner->brackets && scanner->is_bracketed) {
        scanner->of_statement = MAX(scanner->of_statement, scanner->coming);
        scanner->coming = GUARD_NONE;
        scanner->is_bracketed = false;
    } else if (mark == ';' && !scanner->brackets && !scanner->coming) {
        start_statement(scanner); /* Go's conditions hold semicolons */
    } else if (mark == '?' && strchr(";.),", *next)) {
        add_way_out(scanner, false); /* Rust's */
    } else if (mark == '?' || ((mark == '&' || mark == '|') && *scanner->at == mark)) {
        scanner->of_statement = GUARD_TEST;
    }
}

/* Braces that follow no parameters are a namespace's or a type's, and may hold functions. */
static void read_mark_of_declaration(struct scanner *scanner, char mark)
{
    scanner->has_parameters |= mark == ')' && !scanner->brackets;
    if (scanner->brackets)
        return;
    if (mark == '{' && scanner->has_parameters && !scanner->is_namespace)
        open_scope(scanner);
    else if (mark == '{' || mark == '}' || mark == ';')
        start_declaration(scanner);
}

static void read_mark(struct scanner *scanner)
{
    char mark = *scanner->at;

    skip_to(scanner, scanner->at + (mark == '\\' && scanner->at[1] == '\n' ? 2 : 1));
    if (mark == '\n') {
        scanner->in_directive = false;
        scanner->macro = 0;
        /* Go's declarations and C's macros need no semicolon. */
        if (*scanner->at == '\n' && !scanner->scopes.count && !scanner->brackets)
            start_declaration(scanner);
    } else if (mark == '#') {
        scanner->in_directive |= *scanner->at != '[' && *scanner->at != '!';
        const char *directive = scanner->at + strspn(scanner->at, " \t");
        scanner->open_ifs += scanner->scopes.count && text_starts_with(directive, "if");
        scanner->open_ifs -= scanner->open_ifs && text_starts_with(directive, "endif");
    } else if (mark != ' ' && !scanner->in_directive) {
        scanner->brackets += mark == '(' || mark == '[';
        scanner->brackets -= (mark == ')' || mark == ']') && scanner->brackets;
        (scanner->scopes.count ? read_mark_of_body : read_mark_of_declaration)(scanner, mark);
    }
}

void source_scan(struct image *image, const char *bytes, struct source_text *text)
{
    struct scanner *scanner = &(struct scanner){
        .image = image, .text = text, .at = bytes, .line_start = bytes, .line = 1};

    for (const char *at; *(at = scanner->at);) {
        uint64_t place = key_pair(scanner->line, (uint32_t)(at - scanner->line_start) + 1);
        if (at[0] == '/' && at[1] == '/') {
            scanner->at = strchrnul(at, '\n');
        } else if (at[0] == '/' && at[1] == '*') {
            const char *end = strstr(at + 2, "*/");
            skip_to(scanner, end ? end + 2 : strchr(at, '\0'));
        } else if (*at == '"' || *at == '\'' || *at == '`') {
            skip_literal(scanner);
        } else if (is_of_word(*at)) {
            read_word(scanner);
        } else {
            read_mark(scanner);
        }
        note_change(scanner, place + !is_of_word(*at)); /* a loop's test is at its keyword */
    }
    array_free(&scanner->scopes);
}

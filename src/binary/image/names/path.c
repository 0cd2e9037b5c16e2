/* Splitting a readable name. Any text gives some path: it may be the user's typing. */
#include "names.h"

#include <string.h>

enum { DEEPEST_SELF_TYPE = 8 };

struct slice slice_of(const char *text)
{
    return (struct slice){text, strlen(text)};
}

bool slices_equal(struct slice a, struct slice b)
{
    return a.length == b.length && (!a.length || !memcmp(a.text, b.text, a.length));
}

bool slice_is(struct slice slice, const char *text)
{
    return slices_equal(slice, slice_of(text));
}

bool is_word_letter(char letter)
{
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           (letter >= '0' && letter <= '9') || letter == '_';
}

char *name_in_case(const char *name, bool is_upper)
{
    char *copy = text_copy(name);

    for (char *at = copy; *at; at++)
        if (is_upper ? *at >= 'a' && *at <= 'z' : *at >= 'A' && *at <= 'Z')
            *at ^= 'a' ^ 'A';
    return copy;
}

static struct slice after(struct slice text, size_t length)
{
    return (struct slice){text.text + length, text.length - length};
}

static bool starts(struct slice text, const char *prefix)
{
    return text.length && *text.text == *prefix && text.length >= strlen(prefix) &&
           memcmp(text.text, prefix, strlen(prefix)) == 0;
}

static struct slice take(struct slice *text, size_t length)
{
    struct slice taken = {text->text, length};

    *text = after(*text, length);
    return taken;
}

static struct slice trimmed(struct slice text)
{
    while (starts(text, " "))
        text = after(text, 1);
    while (text.length && text.text[text.length - 1] == ' ')
        text.length--;
    return text;
}

/* The length of `operator` and its sign, or 0 if no such operator starts here. */
static size_t signed_operator_length(struct slice text)
{
    static const char *const signs[] = {
        "<=>", "<<=", ">>=", "->*", "()", "[]", "<<", ">>", "<=", ">=", "->", "++", "--",
        "&&",  "||",  "==",  "!=",  "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^="};
    size_t at = strlen("operator");

    if (!starts(text, "operator"))
        return 0;
    while (starts(after(text, at), " "))
        at++;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (starts(after(text, at), signs[i]))
            return at + strlen(signs[i]);
    return at < text.length && strchr("+-*/%^&|~!=<>,", text.text[at]) ? at + 1 : 0;
}

/* Of the bracketed group that starts `text`. Inside other brackets, < and > may be operators. */
static size_t group_length(struct slice text)
{
    size_t angles = 0, others = 0;

    for (size_t at = 0; at < text.length; at++) {
        char letter = text.text[at];
        if (letter == 'o' && !is_word_letter(text.text[at - 1]) &&
            signed_operator_length(after(text, at)))
            at += signed_operator_length(after(text, at)) - 1;
        else if (letter == '(' || letter == '[' || letter == '{')
            others++;
        else if (others)
            others -= letter == ')' || letter == ']' || letter == '}';
        else if (letter == '<')
            angles++;
        else if (letter == '>' && text.text[at - 1] != '-')
            angles--;
        if (!angles && !others)
            return at + 1;
    }
    return text.length;
}

static bool opens_group(struct slice text)
{
    return text.length && strchr("<([{", *text.text);
}

/* Where `mark` first stands outside all brackets, or the length. */
static size_t find_outside(struct slice text, const char *mark)
{
    size_t at = 0;

    while (at < text.length && !starts(after(text, at), mark))
        at += opens_group(after(text, at)) ? group_length(after(text, at)) : 1;
    return at;
}

static size_t base_length(struct slice text)
{
    size_t at = signed_operator_length(text);

    if (at)
        return at;
    if (starts(text, "operator ") || starts(text, "operator\"")) /* new, or a conversion */
        return find_outside(text, "(");
    if (starts(text, "~<")) /* as gcc names a lambda's destructor */
        return 1 + group_length(after(text, 1));
    while (starts(after(text, at), "&"))
        at++;
    if (opens_group(after(text, at))) /* an anonymous namespace, a lambda, a Rust slice or tuple */
        return at + group_length(after(text, at));
    while (at < text.length && !strchr("<([", text.text[at]) && !starts(after(text, at), "::"))
        at++;
    return at;
}

/* Compilers number closures each in their own way, and DWARF not at all. So the number is treated
 * as a template argument is: it is no part of the name, and picks one if it is given. */
static void unnumber(struct component *component)
{
    static const struct {
        const char *start, *base;
    } closures[] = {
        {"{lambda", "{lambda}"},   {"$_", "{lambda}"},         {"{unnamed type", "{unnamed type}"},
        {"{closure", "{closure}"}, {"{{closure", "{closure}"},
    };

    for (size_t i = 0; i < COUNT_OF(closures); i++) {
        if (starts(component->base, closures[i].start)) {
            if (!slice_is(component->base, closures[i].base) && !starts(component->base, "{{"))
                component->arguments = component->base;
            component->base = slice_of(closures[i].base);
        }
    }
}

static struct component take_component(struct slice *text)
{
    struct component component = {.base = trimmed(take(text, base_length(*text)))};

    unnumber(&component);
    for (*text = trimmed(*text); starts(*text, "[abi:"); *text = trimmed(*text))
        take(text, group_length(*text));
    if (starts(*text, "<"))
        component.arguments = take(text, group_length(*text));
    *text = trimmed(*text);
    if (starts(*text, "("))
        component.parameters = take(text, group_length(*text));
    component.qualifiers = trimmed(take(text, find_outside(*text, "::")));
    return component;
}

/* Rust's <Type>, <Type as Trait>, <impl Type> and <impl Trait for Type>. */
static struct slice split_self_type(struct slice group, struct slice *trait)
{
    struct slice inside = after(group, 1);

    inside.length -= inside.length && inside.text[inside.length - 1] == '>';
    if (starts(inside, "impl ")) {
        inside = after(inside, strlen("impl "));
        if (find_outside(inside, " for ") == inside.length)
            return inside;
        *trait = take(&inside, find_outside(inside, " for "));
        return after(inside, strlen(" for "));
    }

    struct slice type = take(&inside, find_outside(inside, " as "));
    if (inside.length)
        *trait = after(inside, strlen(" as "));
    return type;
}

static void parse_into(name_path *path, struct slice text, unsigned depth)
{
    for (text = trimmed(text); text.length; text = trimmed(text)) {
        if (starts(text, "::")) {
            take(&text, 2);
        } else if (!starts(text, "<") || depth == DEEPEST_SELF_TYPE) {
            array_push(path, take_component(&text));
        } else if (path->count && !starts(text, "<impl ")) { /* f::<T> */
            path->items[path->count - 1].arguments = take(&text, group_length(text));
        } else {
            struct slice trait = {0};
            path->count = 0; /* the module that an impl stands in is no part of the type's path */
            parse_into(path, split_self_type(take(&text, group_length(text)), &trait), depth + 1);
            if (path->count)
                path->items[path->count - 1].trait = trait;
        }
    }
}

name_path path_parse(struct slice text)
{
    name_path path = {0};

    parse_into(&path, text, 0);
    return path;
}

/* Up to the first of `marks` outside round brackets and quotes. */
static struct slice take_until(struct slice *text, const char *marks)
{
    size_t at = 0, depth = 0;

    for (bool is_quoted = false; at < text->length; at++) {
        char letter = text->text[at];
        if (!depth && !is_quoted && strchr(marks, letter))
            break;
        is_quoted ^= letter == '"';
        if (!is_quoted && letter == '(')
            depth++;
        else if (!is_quoted && letter == ')' && depth)
            depth--;
    }
    return take(text, at);
}

/* What is inside the round brackets that start `text`. */
static struct slice take_bracketed(struct slice *text)
{
    take(text, 1);

    struct slice inside = take_until(text, ")");
    take(text, starts(*text, ")"));
    return inside;
}

name_path path_parse_dotted(struct slice text)
{
    name_path path = {0};

    for (; text.length; take(&text, starts(text, "."))) {
        struct component component = {.base = trimmed(take_until(&text, ".!("))};
        if (starts(text, "!")) {
            take(&text, 1);
            component.arguments =
                starts(text, "(") ? take_bracketed(&text) : take_until(&text, ".(");
        }
        if (starts(text, "(")) {
            component.parameters = text;
            take_bracketed(&text);
            component.parameters.length -= text.length;
        }
        component.qualifiers = trimmed(take_until(&text, "."));
        array_push(&path, component);
    }
    return path;
}

bool component_is_implied(const struct component *component)
{
    return !component->trait.length &&
           (slice_is(component->base, ANONYMOUS_NAMESPACE) ||
            slice_is(component->base, "__cxx11") || slice_is(component->base, "__1"));
}

char *path_name(const name_path *path)
{
    size_t room = 1, traits = 0;

    array_each (component, path) {
        room += component->base.length + component->trait.length + sizeof "::< as >";
        traits += component->trait.length != 0;
    }

    char *name = must_alloc(room, 1), *start = name + traits, *end = start;
    memset(name, '<', traits);
    array_each (component, path) {
        if (component_is_implied(component))
            continue;
        if (end != start)
            end = stpcpy(end, "::");
        end = mempcpy(end, component->base.text, component->base.length);
        if (component->trait.length) {
            end = stpcpy(end, " as ");
            end = mempcpy(end, component->trait.text, find_outside(component->trait, "<"));
            end = stpcpy(end, ">");
        }
    }
    return name;
}

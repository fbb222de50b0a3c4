/* Rewriting a program's C, word by word, for devices. Its own names get a prefix, so that none can
 * be taken for a keyword or a built-in function of C++ or OpenCL. */
#include "ops/kernel/source.h"

#include <string.h>

#define LETTERS "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

typedef struct token {
    const char *text;
    int length;
} token;

/* What the devices' preludes define, or their compilers know. */
static const char known[] =
    "break case char const continue default do double else enum extern float for goto if inline "
    "int long restrict return short signed sizeof static struct switch typedef union unsigned void "
    "volatile while register bool true false int8_t uint8_t int16_t uint16_t int32_t uint32_t "
    "int64_t uint64_t size_t ptrdiff_t printf packed aligned start shape";

static bool is_one_of(char letter, const char *letters) {
    return letter && strchr(letters, letter);
}

static token token_at(const char *text) {
    const char *end = text + (*text != '\0');
    if (is_one_of(*text, "\"'")) {
        while (*end && *end != *text)
            end += end[0] == '\\' && end[1] ? 2 : 1;
        end += *end != '\0';
    } else if (is_one_of(text[*text == '.'], DIGITS)) {
        while (is_one_of(*end, LETTERS DIGITS ".") ||
               (is_one_of(*end, "+-") && is_one_of(end[-1], "eEpP")))
            end++;
    } else if (is_one_of(*text, LETTERS)) {
        end += strspn(end, LETTERS DIGITS);
    }
    return (token){text, (int)(end - text)};
}

static token after(token word) {
    return token_at(word.text + word.length);
}

static token word_after(token word) {
    return token_at(word.text + word.length + strspn(word.text + word.length, " "));
}

static bool is(token word, const char *text) {
    return strncmp(word.text, text, (size_t)word.length) == 0 && !text[word.length];
}

static bool has_token(const char *text, token wanted) {
    for (token next = token_at(text); next.length; next = after(next))
        if (next.length == wanted.length &&
            memcmp(next.text, wanted.text, (size_t)next.length) == 0)
            return true;
    return false;
}

bool sy_text_has_word(const char *text, const char *word) {
    return strstr(text, word) && has_token(text, token_at(word));
}

static bool is_own_name(token word) {
    const char *text = word.text;
    bool is_reserved = text[0] == '_' && (text[1] == '_' || (text[1] >= 'A' && text[1] <= 'Z'));
    return is_one_of(*text, LETTERS) && !is_reserved && strncmp(text, "sy_", 3) != 0 &&
           strncmp(text, "SY_", 3) != 0 && !has_token(known, word);
}

/* Devices have nothing longer than long and double, which in OpenCL would mean 128 bits. */
static void write_number(FILE *out, token number) {
    bool is_hexadecimal = number.length > 1 && is_one_of(number.text[1], "xX");
    bool drops_l = strcspn(number.text, is_hexadecimal ? "pP" : ".eE") < (size_t)number.length;
    for (int i = 0; i < number.length; i++) {
        bool is_l = is_one_of(number.text[i], "lL");
        if (!is_l || !drops_l)
            fputc(number.text[i], out);
        drops_l |= is_l;
    }
}

static void write_token(FILE *out, token word) {
    if (is_one_of(word.text[*word.text == '.'], DIGITS))
        write_number(out, word);
    else if (!is(word, "long") || !is(word_after(word), "long"))
        fprintf(out, "%s%.*s", is_own_name(word) ? SY_OWN_NAME : "", word.length, word.text);
}

void sy_write_own_words(FILE *out, const char *text) {
    for (token word = token_at(text); word.length; word = after(word))
        write_token(out, word);
}

static void begin_line(FILE *out, const char *file, int line) {
    fprintf(out, "\n#line %d \"", line);
    for (; *file; file++)
        fprintf(out, is_one_of(*file, "\"\\") ? "\\%c" : "%c", *file == '\n' ? ' ' : *file);
    fputs("\"\n", out);
}

void sy_write_own_code(FILE *out, const char *text, const char *file, int line,
                       bool is_in_function) {
    int brackets = 0, braces = is_in_function;
    begin_line(out, file, line);
    for (token word = token_at(text); word.length; word = after(word)) {
        /* A table is in constant memory, or inside a function a plain constant. */
        if (is(word, "static") && is(word_after(word), "const"))
            fputs(braces ? "" : "SY_CONSTANT", out);
        else
            write_token(out, word);
        brackets += is(word, "(") - is(word, ")");
        braces += is(word, "{") - is(word, "}");
        if (brackets == 0 && is_one_of(*word.text, ";{}"))
            begin_line(out, file, line);
    }
    fputs("\n#line 1 \"Systole\"\n", out);
}

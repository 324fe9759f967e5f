#include "base/os_number.h"

#include "base/os.h"

#include <float.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

static aw_once locale_made = AW_ONCE_INIT;
static locale_t c_locale;

static void make_locale(void) {
    c_locale = newlocale(LC_ALL_MASK, "C", NULL);
}

/* Switches this thread alone, and gives the locale to go back to. */
static locale_t use_c_locale(void) {
    aw_call_once(&locale_made, make_locale);
    return uselocale(c_locale);
}

bool aw_os_parse_real(const char *word, double *value) {
    locale_t before = use_c_locale();
    char *end = NULL;
    *value = strtod(word, &end);
    uselocale(before);
    return end != word && !*end;
}

aw_real_text aw_os_spell_real(double value) {
    locale_t before = use_c_locale();
    aw_real_text real;
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(real.text, sizeof real.text, "%.*g", digits, value);
        if (strtod(real.text, NULL) == value)
            break;
    }
    uselocale(before);
    return real;
}

/* Runs a flow that calls a function of this program's own.
 * usage: luhn NUMBER...   Prints those whose check digit is wrong, and how often each came. */
#include <flow.h>
#include <stdio.h>
#include <string.h>

/* Luhn's check, as SIM cards and credit cards have it. */
static int luhn(void *context, flow_call_t *call, const char *const arguments[], size_t count)
{
    (void)context, (void)count;
    const char *digits = arguments[0];
    size_t length = strlen(digits), sum = 0;
    if (strspn(digits, "0123456789") != length)
        return flow_refuse(call, "it is not all digits");
    for (size_t i = 0; i < length; i++) {
        size_t digit = (size_t)(digits[length - 1 - i] - '0') * (1 + i % 2);
        sum += digit / 10 + digit % 10;
    }
    return flow_return(call, sum % 10 == 0 ? "good" : "bad");
}

int main(int argc, char *argv[])
{
    char *card, *times;
    dfile_bind_t binds[] = {{"card", &card, NULL, 0}, {"times", &times, NULL, 0}};

    /* A failure sticks, so one check at the end serves for all the calls. */
    flow_t *flow = flow_new();
    flow_define(flow, "luhn", 1, 1, Flow_text, luhn, NULL);
    dfile_t *cards = flow_feed(flow, "cards", binds, 1);
    flow_catch(flow, "wrong");
    flow_compile(flow, "( read cards )"
                       "( where ( = ( luhn $card ) bad ) )"
                       "( group ( by card ) ( times ( count ) ) )"
                       "( write wrong )");
    for (int i = 1; i < argc; i++) {
        card = argv[i];
        dfile_write(cards);
    }
    dfile_write_close(cards);
    flow_run(flow);

    dfile_t *wrong = flow_results(flow, "wrong", binds, 2);
    while (dfile_read(wrong) == 0)
        printf("%s x%s\n", card, times);
    int status = dfile_read_close(wrong);
    flow_free(flow);
    return status < 0;
}

#!/usr/bin/env bats
# The libraries as a programmer meets them: the installed headers alone, and the stated link lines.
# shellcheck disable=SC2016,SC2154 # $fields are the filter's; bats sets stderr
load common
load pages

setup_file() {
    local shared=$BATS_FILE_TMPDIR
    mkdir "$shared/include"
    cp "$ROOT"/include/*.h "$shared/include"
    export CPATH=$shared/include LIBRARY_PATH=${DFILE_BIN:-$ROOT/bin}/../lib
    export CFLAGS="-Wall -Werror ${DFILE_SANITIZED:+-fsanitize=address,undefined}"
    PATH=${DFILE_BIN:-$ROOT/bin}:$PATH "$ROOT/cfg/api/run" "$shared" >"$shared/shown"
}

setup() {
    common_setup
    export CFGPATH=$ROOT/cfg/api EXAMPLE=$PWD
    ln -s "$BATS_FILE_TMPDIR"/{round,column,luhn} .
}

@test "the examples show the right answers" {
    awk -F '|' '{ print $1, $2, int(($4 + 59) / 60) }' "$ROOT/cfg/api/call.dat" >expected
    awk -F '|' '$3 == "ROAM" { print $1 }' "$ROOT/cfg/api/call.dat" >>expected
    grep '^[0-9]' "$BATS_FILE_TMPDIR/shown" | tr -s ' ' | diff -u expected -
}

@test "a program feeds a flow, gives it a function, and reads its results" {
    grep -qx 'card 79927398710 x2' "$BATS_FILE_TMPDIR/shown"
    # One number in each ten has the right last digit.
    seq 1000 99999 | xargs -x -s 1000000 ./luhn >wrong
    [[ $(wc -l <wrong) == 89100 ]]
    run --separate-stderr ./luhn 18 'x,"y'
    [[ $status == 1 && -z $output && $stderr == *'where: '*'record 2'*'not all digits'* ]]
    mkdir "$TMPDIR/odd %x [1]:\${a}"
    [[ $(TMPDIR="$TMPDIR/odd %x [1]:\${a}" ./luhn 18 19) == '19 x1' ]]
    rmdir "$TMPDIR"/odd*
    no_temporary_files
}

@test "a large file is read, filtered and written as awk would" {
    awk 'BEGIN { for (i = 0; i < 150000; i++) print i "|2026" i % 977 "|Z" i % 3 "|" i * i % 7200 }' >call.dat
    quietly ./round new/directory
    gzip -t new/directory/rounded.gz
    awk -F '|' '{ print $1 "|" $2 "|" int(($4 + 59) / 60) }' call.dat | cmp - <(dcat -t %d=new/directory rounded)
    awk -F '|' '$4 > 7000 { print $2 }' call.dat | cmp - <(./column call STARTED '( where ( > $seconds 7000 ) )')
}

@test "a program reads Parquet, with no codec on its link line" {
    seq 20000 | sed '1i n' >in.csv
    for codec in zstd snappy; do
        dcat -o "$codec.parquet:compression=$codec" in.csv
        ./column "$codec.parquet" n '( where ( > $n 19998 ) )' | prints 19999 20000
    done
}

@test "a failure is one line on stderr, the program goes on, and nothing is published" {
    echo old >rounded.gz
    lines '1|2|3|4' '5|6' >call.dat
    fails 'call.dat: record 2: too few fields' ./round .
    lines '1|2|3|4' '5|6|7|long' >call.dat
    fails "record 2: 'long' is not a duration" ./round .
    holds rounded.gz old
    no_temporary_files
    fails 'did you mean call?' ./column cal sub
    fails 'did you mean zone?' ./column call zones
    fails "filter:1:13: call: unknown field 'z'" ./column call sub '( where ( = $z 1 ) )'
}

@test "standard input, multifiles and compression reach a program" {
    quietly ./column - b <<<$'a,b\r\n1,"x,y"\r'
    [[ $output == x,y ]]
    lines a,b 1,2 >1.csv
    lines b,a 4,3 | gzip >2.csv.gz
    quietly ./column './*.csv*' a
    [[ $output == $'1\n3' ]]
}

@test "a program reads and writes JSON" {
    quietly ./column -:json to.city <<<'[{"to":{"city":"Oslo"}}, {"id":2}, {"to":{"city":"Bod\u00f8"}}]'
    [[ $output == $'Oslo\n\nBodø' ]]
    lines 'call::::call.cfg:call.jsonl:jsonl' 'rounded::::rounded.cfg:%d/rounded.json:json' >dfile.cfg
    echo '{"seconds":61,"sub":"7","started":"today"}' >call.jsonl
    CFGPATH=.:$CFGPATH quietly ./round .
    holds rounded.json '[' '{"sub":"7","started":"today","minutes":"2"}' ']'
}

@test "each manual page's example prints what the page shows" {
    for page in "$ROOT"/man/*.3; do
        CC="cc $CFLAGS" check_example "$page"
    done
}

@test "each header stands alone, in strict C and in C++" {
    skip_if_sanitized
    skip_if_musl "it has no C++ library"
    for header in "$CPATH"/*.h; do
        cc -std=c99 -pedantic -Wall -Wextra -Werror -fsyntax-only -x c "$header"
        c++ -std=c++11 -pedantic -Wall -Wextra -Werror -fsyntax-only -x c++ "$header"
    done
    cat >linked.cc <<'END'
#include <tbox.h>
#include <where.h>
int main()
{
    dfile_cfg_t cfg;
    sexpr_t *filter = sexpr_parse("( where ( = $a 1 ) )", "text");
    dfile_t *in = dfile_cfg(&cfg, "-") ? nullptr : dfile_read_open_dynamic(&cfg, nullptr, 0, 1);
    where_apply(in, where_compile_sexpr(in, filter));
    while (dfile_read(in) == 0)
        fput_src_code(*in->bind[1].field_buffer, int(in->file_rec_cnt), stdout);
    return dfile_read_close(in);
}
END
    c++ -o linked linked.cc -lwhere -lsexpr -ldfile -ltbox -lz -lpthread
    quietly ./linked <<<$'a,b\n2,no\n1,yes'
    [[ $output == 'yes(1): ' ]]
}

# declared: the functions that the compiler finds in the installed headers.
declared() {
    printf '#include <%s>\n' "$CPATH"/*.h | gcc -fsyntax-only -aux-info declarations -x c -
    grep -F "/* $CPATH/" declarations | sed -E 's/^[^(]*[ *]([a-z0-9_]+) \(.*/\1/' | sort -u
}

needs_shared() {
    shared=$LIBRARY_PATH/shared
    [[ $LIBRARY_PATH -ef $ROOT/lib ]] || skip "this variant has no shared library"
}

@test "global names carry their library's prefix, and nothing exits or handles a signal" {
    skip_if_sanitized
    for library in tbox sexpr dfile where flow; do
        nm -g --defined-only "$LIBRARY_PATH/lib$library.a" |
            awk -v prefix="${library}_" 'NF == 3 && index($3, prefix) != 1 { print $2, $3 }'
    done | sort | prints 'W fput_src_code' 'W unix_error'
    nm -u "$LIBRARY_PATH"/lib*.a >used
    grep -qw calloc used
    run -1 grep -wE 'exit|_exit|abort|signal|sigaction|fput_src_code|unix_error' used
}

@test "the shared library exports the headers' functions alone, and no tool needs it" {
    needs_shared
    for library in tbox sexpr dfile where flow; do
        readelf -d "$shared/lib$library.so" | grep -F 'soname: [libdfile.so.1]'
    done
    nm -D --defined-only "$shared/libdfile.so.1" | awk '{ print $3 }' | sort | diff -u <(declared) -
    readelf -d "$ROOT"/bin/* round >needed
    run -1 grep libdfile needed
}

@test "a program with its own unix_error links both ways, and one last error serves every library" {
    needs_shared
    cat >own.c <<'END'
#include <stdio.h>
#include <string.h>
#include <flow.h>
#include <sexpr.h>

void fput_src_code(const char *file, int line, FILE *stream);

void unix_error(const char *message)
{
    fput_src_code("own", 1, stdout);
    puts(message);
}

int main(void)
{
    if (sexpr_parse("(", "text") == NULL)
        unix_error(dfile_error_text(NULL));
    flow_t *flow = flow_new();
    if (flow_compile(flow, "( sotr )") < 0)
        unix_error(strcmp(dfile_error_text(NULL), flow_error(flow)) == 0 ? "same" : "other");
    flow_free(flow);
}
END
    libraries=(-lflow -lwhere -lsexpr -ldfile -ltbox -lz -lpthread)
    cc -o static own.c "${libraries[@]}"
    cc -o dynamic own.c -L"$shared" -Wl,-rpath,"$shared" "${libraries[@]}"
    readelf -d dynamic | grep -F '[libdfile.so.1]'
    for program in static dynamic; do
        "./$program" 2>/dev/null </dev/null | cut -d ' ' -f 1,2 | prints 'own(1): text:1:1:' 'own(1): same'
    done
}

@test "Python runs a flow through ctypes" {
    needs_shared
    lines plan,charge a,0.10 b,7 a,0.20 >calls.csv
    python3 - "$shared/libflow.so" <<'END'
import ctypes
import sys

library = ctypes.CDLL(sys.argv[1])
library.flow_new.restype = ctypes.c_void_p
flow = ctypes.c_void_p(library.flow_new())
text = b"( read calls.csv ) ( group ( by plan ) ( owed ( sum $charge ) ) ) ( write owed.csv )"
assert library.flow_set_threads(flow, 2) == 0
assert library.flow_compile(flow, text) == 0
assert library.flow_run(flow) == 0
library.flow_free(flow)
END
    holds owed.csv plan,owed a,0.3 b,7
}

@test "typed layouts and copybooks need only the classic link line" {
    export CFGPATH=.
    lines "call::::call.cpy:call.dat:encoding=$EBCDIC" 'rounded:,:10::rounded.layout:rounded.dat' >dfile.cfg
    echo '01 C. 05 SUB PIC X(3). 05 STARTED PIC X(8). 05 SECONDS PIC 9(5) COMP-3.' >call.cpy
    echo '( layout ( field sub ) ( field started ( date "%d.%m.%Y" ) ) ( field minutes ( decimal 1 ) )
                   ( trailer ( field n ( count ) ) ( field total ( sum minutes ) ) ) )' >rounded.layout
    lines sub,started,seconds Ada,20260309,61 Bo,20260310,5 | dcat -o call -
    quietly ./round .
    holds rounded.dat Ada,09.03.2026,2.0 Bo,10.03.2026,1.0 2,3.0
    [[ $(./column rounded started) == $'2026-03-09\n2026-03-10' ]]
    sed -i 1d rounded.dat
    fails 'the count is given as 2' ./column rounded sub
}

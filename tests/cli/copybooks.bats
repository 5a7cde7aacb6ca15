#!/usr/bin/env bats
# COBOL copybooks as layouts, with GnuCOBOL as the other side.
# shellcheck disable=SC2154 # bats sets stderr
load common

# holds_value CLAUSES OPTIONS VALUE BYTES: the two spell each other.
holds_value() {
    echo "01 V PIC $1." >v.cpy
    lines v "$3" | dcat -o "v.dat:layout=v.cpy,$2" -
    printf '%b' "$4" | cmp - v.dat
    reads_value "$@"
}

reads_value() {
    echo "01 V PIC $1." >v.cpy
    printf '%b' "$4" >v.dat
    [[ $(dcat "v.dat:layout=v.cpy,$2") == "$3" ]]
}

# fields OPTIONS NAME...: the fields of c.cpy.
fields() {
    dfile_info -f "c.dat:layout=c.cpy,$1" | diff - <(lines "${@:2}")
}

@test "each kind of number has its own bytes" {
    e=encoding=$EBCDIC
    holds_value '9(3)V99' '' 1.50 00150
    holds_value 'S9(3)' '' -123 12s
    holds_value 'S9(3)' ibm-signs -123 12L
    holds_value 'S9(3)' ibm-signs 120 '12{'
    holds_value 'S9(3) SIGN LEADING' '' -23 p23
    holds_value 'S9(3) SIGN IS LEADING SEPARATE CHARACTER' '' 5 +005
    holds_value 'SV99 TRAILING SEPARATE' "$e" -0.05 '\xf0\xf5\x60'
    holds_value 'S9(3)V9' "$e" -123.4 '\xf1\xf2\xf3\xd4'
    holds_value 'S9(3)V9 COMP-3' "$e" -123.4 '\x01\x23\x4d'
    holds_value '9(3) PACKED-DECIMAL' '' 0 '\x00\x0f'
    holds_value 'S9(38) COMP-3' '' "$(printf '9%.0s' {1..38})" "\\x09$(printf '\\x99%.0s' {1..18})\\x9c"
    holds_value 'S9(3)V9 COMP' "$e" -123.4 '\xfb\x2e'
    holds_value 'S99 BINARY' '' -2 '\xff\xfe'
    holds_value 'S99 BINARY' small-binary -2 '\xfe'
    holds_value '9(4) COMP' record=line 2573 '\n\r\n'
    holds_value '9(18) COMP-5' "$e" 1 '\0\0\0\0\0\0\0\x01'
    reads_value 'S9(18) COMP' trunc-bin -9223372036854775808 '\x80\0\0\0\0\0\0\0'
    reads_value 'S9(3)' '' 0 '00}'
    reads_value 'S9(3)' '' -129 12R
    reads_value 'S9(3)' '' 129 12I
    reads_value 'S9(3)' "$e" 123 '\xf1\xf2\xf3'
    reads_value '9(3)' '' 7 '  7'
    reads_value '9(3)' "$e" '' @@@
    reads_value 'S9(3) COMP-3' "$e" '' @@
    reads_value 'S9(3) COMP-3' "$e" '' '\0\0'
    reads_value 'S99' "$e" -12 '\xf1\xb2'
    reads_value 'S99' "$e" 12 '\xf1\xe2'
    reads_value 'S9 COMP-3' '' 1 '\x1a'
    reads_value 'X(4)' '' ab 'ab\0\0'
    reads_value 'X(10)' "$e" ab '\x81\x82@\0@\0\0\0@\0'
    holds_value 'X(4) JUST' '' ab '  ab'
    holds_value 'N(3)' '' 'ø' '\0\xf8\0 \0 '
    holds_value 'N(2) USAGE NATIONAL' "$e" '😀' '\xd8\x3d\xde\0'
    holds_value '9(4) COMP-5' "$e" 60000 '\xea\x60'
    holds_value '9(4) COMP-5' '' 60000 '\x60\xea'
    holds_value '9(4) COMP-5' big-endian 60000 '\xea\x60'
    holds_value 'S9(4) COMP' trunc-bin -32768 '\x80\0'
    holds_value 'S9(20) COMP' '' -1 '\xff\xff\xff\xff\xff\xff\xff\xff\xff'
    holds_value 'X(3) COMP-X' '' 65537 '\x01\0\x01'
    holds_value '9(4) COMP-6' '' 1234 '\x12\x34'
    holds_value '99PP' '' 1200 12
    holds_value 'SVPP9 COMP-3' '' -0.007 '\x7d'
    holds_value '9 COMP-1' "$e" -118.625 '\xc2\x76\xa0\0'
    holds_value '9 COMP-1' "$e" 0.1 '\x40\x19\x99\x9a'
    holds_value '9 COMP-2' "$e" 0.1 '\x40\x19\x99\x99\x99\x99\x99\x9a'
    holds_value '9 COMP-1' "$e,ieee-floats" 0.1 '\x3d\xcc\xcc\xcd'
    holds_value '+ZZ9.9' "$e" -1.5 '\x60@@\xf1\x4b\xf5'
    holds_value 'Z.ZZ9-' decimal-comma -1234 '1.234-'
    holds_value '99/99' '' 01/02 01/02
    reads_value '+9(4).99' '' -1.50 '-1.5    '
    if ! on_musl; then # which lacks these code pages
        holds_value 'S99' encoding=IBM273 10 '\xf1\xc0'
        holds_value 'X(4)' encoding=IBM037 'é[a' '\x51\xba\x81\x40'
    fi
}

@test "bad bytes name their record, field and byte, and can be rejected" {
    while IFS='|' read -r clauses options bytes message; do
        lines '01 R.' '05 K PIC X(2).' "05 V PIC $clauses." >c.cpy
        printf '%b' "ab$bytes" >c.dat
        fails "c.dat: record 1: field V: $message" dcat "c.dat:layout=c.cpy,${options/IBM037/$EBCDIC}"
    done <<'EOF'
9(3)||1x3|byte 4: X'317833' is not an unsigned zoned number
9(3)||12A|byte 5
9(3)||12 |byte 5
S9(3)||12z|byte 5
S9(3)||12\x7c|byte 5
S9(2) LEADING SEPARATE||012|byte 3
9(3)||\xf1\xf2\xf3|byte 3*encoding=IBM037
S9(2)|encoding=IBM037|\xf1\x92|byte 4
9(4) COMP||@@|byte 3*option trunc-bin
Z9.9||1x.2|byte 4: X'31782E32' is not an unsigned edited
Z9.9|| 123|byte 5
9 COMP-1|ieee-floats|\0\0\xc0\x7f|byte 3*IEEE
S9(3) COMP-3||\x1a\x3c|byte 3: X'1A3C' is not a signed packed number
S9(3) COMP-3||\x12\x34|byte 4
9(3) COMP-3||\x12\x3d|byte 4
S9(2) COMP-3||\x12\x3c|byte 3
EOF
    printf 'ab\x01\x2ccd\x0f\xffef\x03\x4d' >c.dat
    fails 'record 2: field V' dcat -f k c.dat:layout=c.cpy
    run --separate-stderr dcat --rejects bad c.dat:layout=c.cpy
    [[ $output == $'ab|12\nef|-34' && $(cut -f 1 bad) == 'c.dat: record 2' ]]
}

@test "a value that its picture cannot hold is an error" {
    while IFS='|' read -r clauses value message; do
        lines '01 R.' '05 K PIC X.' "05 V PIC $clauses." >c.cpy
        lines k,v "a,$value" >in.csv
        fails "record 1*field V: *$message" dcat -o c.dat:layout=c.cpy in.csv
        [[ ! -e c.dat ]]
    done <<'EOF'
9(3)V9|1000|too large
V99|1|too large
9(3) COMP-3|-1|has no S
S9(3)V9 COMP-3|0.25|more than 1 decimal place
9(4) COMP||cannot be empty
S9(3) COMP-3||cannot be empty*coalesce
ZZZ||cannot be empty
9(4) COMP|10000|too large
S9(4) COMP-5|32768|too large
9PP|150|implied zeros
VPP9|0.01|too large
9 COMP-1|123456789.12|round it first
ZZ9|-1|has no sign
X(2)|abc|too long
EOF
}

@test "groups, OCCURS, FILLER, conditions and REDEFINES, in fixed and in free form" {
    cat >c.cpy <<'EOF'
000100* A comment. 05 NOT-A-FIELD PIC X.                                ORDERS
000200 01  ORDER-REC.                                                   ORDERS
000300     05  KIND          PIC X, VALUE 'A. B'.                       ORDERS
000400         88  IS-OPEN   VALUES 'A' THRU 'C', "it's. ".             ORDERS
000500     05  FILLER        PIC X(2) VALUE 'a literal that is continuedORDERS
000600-        'here. '.
000700     05  BODY.
000800         10  LINE-ITEM OCCURS 2 TIMES INDEXED BY I, J.
000900             15  QTY   PIC 9 OCCURS 2.
001000             15        PIC X.
001100/
001200     05  NOTE REDEFINES BODY
001300                       PICTURE IS X(6).
001400     05  HOME.  10  ZIP PIC 99.
001500     05  WORK SIGN LEADING SEPARATE.  10  ZIP pic s9.
EOF
    printf 'A..12.34.56-7' >c.dat
    cut -c 8-72 c.cpy | sed '1s/^/*> /; 5s/VALUE.*/. *> note/; 6d; s/^ *//; s/$/\r/' >free.CPY
    for copybook in c.cpy free.CPY; do
        dcat -o - "c.dat:layout=$copybook" >out
        holds out KIND,QTY_1_1,QTY_1_2,QTY_2_1,QTY_2_2,HOME_ZIP,WORK_ZIP A,1,2,3,4,56,-7
    done
    [[ $(dcat c.dat:layout=c.cpy,redefine=note) == 'A|12.34.|56|-7' ]]
    fails 'redefine=KIND names no item that redefines' dcat c.dat:layout=c.cpy,redefine=KIND
    fails 'c.cpy:12: NOTE: redefine= picks both' dcat c.dat:layout=c.cpy,redefine=NOTE,redefine=BODY

    lines '    05 A PIC X.' $'\t05 B PIC X.' >c.cpy
    fields '' A B
    lines "$(printf '%8s01 A PIC 9(3) %70s COMP-3.' '' '')" >c.cpy
    printf '\x12\x3f' >c.dat
    [[ $(dcat c.dat:layout=c.cpy) == 123 ]]
}

@test "a file with several kinds of record has a reading for each" {
    lines '01 SALE. 05 KIND PIC X. 05 N PIC 9(3).' '01 NOTE. 05 KIND PIC X. 05 T PIC X(2).' >c.cpy
    lines S001 Nhi S002 R003 >c.dat
    fails 'c.cpy:2: NOTE: *redefine=NAME' dcat c.dat:layout=c.cpy,record=line
    [[ $(dcat -f n c.dat:layout=c.cpy,record=line,redefine=SALE,select=KIND=S+R) == $'1\n2\n3' ]]
    [[ $(dcat c.dat:layout=c.cpy,record=line,redefine=NOTE,select=KIND=N) == 'N|hi' ]]
    fails 'record=line' dcat c.dat:layout=c.cpy,redefine=SALE
}

@test "what is not supported, or is past a limit, is refused by name and line" {
    while IFS='|' read -r entry message; do
        lines '01 R.' '05 A PIC 9.' "$entry" >c.cpy
        fails "c.cpy:3: *$message" dfile_info -f c.dat:layout=c.cpy
    done <<'EOF'
05 B USAGE IS POINTER.|POINTER is not supported but in an EBCDIC file
05 B PIC G(2) DISPLAY-1.|USAGE DISPLAY-1 is not supported
05 B PIC X OCCURS 1 TO 5 DEPENDING ON C.|B: it depends on C, which is not an integer
05 B PIC X OCCURS 1 TO 5.|both OCCURS and DEPENDING ON
05 B PIC Z.ZZ9,99.|give the option decimal-comma
05 B PIC 9++9.|starts before the digits
05 B PIC 9P9.|P stands before all the digits
05 B PIC 9?.|the symbol '?' is not supported
55 B PIC X.|there is no level 55
05 B PIC X COMP-3.|COMP-3 with PIC X
05 B PIC 9(39).|limit of 38
COPY OTHER.|COPY is not supported
05 B PIC X 05 C PIC X.|missing period
88 B VALUE 1 05 C PIC X.|does not end in a period
05 B PIC X|does not end in a period
10 B PIC X.|under an item that has a picture
05 B.|neither a picture nor items
05 B REDEFINES C PIC X.|not the item before it
05 B PIC X(99999999).|limit
05 B OCCURS 999999. 10 C OCCURS 999999. 15 FILLER PIC X.|limit of 1048576 bytes
05 B PIC X OCCURS 70000.|limit of 65535
EOF
    yes '05 FILLER PIC X.' | head -c 5000000 >c.cpy
    fails 'larger than the limit of 4 MiB' dfile_info -f c.dat:layout=c.cpy
}

@test "a copybook may have all that compilers take" {
    cat >c.cob <<'EOF'
       FILE SECTION.
       FD  SALES RECORDING MODE IS V LABEL RECORDS ARE STANDARD.
           EXEC SQL DECLARE T TABLE ( A CHAR(1) NOT NULL ) END-EXEC.
      01  SALE IS EXTERNAL.                                             00000010 and more
           05  LONG-NA
      -        ME PIC X (2) VALUES ARE ALL '*'.
               88  NONE VALUE SPACES LOW-VALUES FALSE IS 'X'.
           05  DATE PIC 9(2) DATE FORMAT IS YY.
           05  DATE PIC 9 USAGE IS COMPUTATIONAL-3.
           EJECT
           05  T OCCURS 2 ASCENDING KEY IS K INDEXED BY I. 10 K PIC X.
           05  U REDEFINES T PIC XX.  05  V REDEFINES U PIC XX.
           05  W REDEFINES U PIC XX.
       66  BOTH RENAMES LONG-NAME THRU T.
       77  ALONE PIC S9(4) COMP.
EOF
    printf 'ab26\x7fcd' >c.dat
    dcat -o - c.dat:layout=c.cob | prints LONG-NAME,DATE,DATE_2,K_1,K_2 ab,26,7,c,d
    printf '000100 01 R.\n000200 05 A %57s PIC 9(3) COMP-3.\n' '' >c.cbl
    printf '\x12\x3f' | dcat -- -:layout=c.cbl | prints 123

    # On a mainframe, a binary number of 8 bytes is aligned to 4.
    lines '01 R SYNC. 05 A PIC X. 05 G OCCURS 2. 10 B PIC S9(18) COMP. 10 C PIC X.' >c.cpy
    dfile_info "c.dat:layout=c.cpy,encoding=$EBCDIC" | grep -F record=28
}

@test "a table has the entries that its counter gives, in each kind of record" {
    lines '01 R. 05 H. 10 N PIC 9. 05 T OCCURS 0 TO 2 DEPENDING ON N OF H. 10 M PIC 9.' \
        '10 V PIC X OCCURS 2 DEPENDING M. 05 E PIC 99.' >c.cpy
    lines N,M_1,V_1_1,V_1_2,M_2,V_2_1,V_2_2,E 0,,,,,,,10 1,1,a,,,,,11 2,0,,,2,b,c,12 >in.csv
    while IFS='|' read -r options bytes; do
        dcat -o "c.dat:layout=c.cpy,$options" in.csv
        printf '%b' "$bytes" | cmp - c.dat
        DFILE_BLOCK_SIZE=3 dcat -o - "c.dat:layout=c.cpy,$options" | cmp - in.csv
    done <<'EOF'
|010      11a11    202bc12\x20\x20
fixed-occurs|0      1011a    1120  2bc12
record=line|010\n11a11\n202bc12\n
record=rdw|\0\x07\0\x00010\0\x09\0\x0011a11\0\x0b\0\x00202bc12
rdw=little,rdw=data|\x03\0\0\x00010\x05\0\0\x0011a11\x07\0\0\x00202bc12
record=bdw|\0\x0b\0\0\0\x07\0\x00010\0\x0d\0\0\0\x09\0\x0011a11\0\x0f\0\0\0\x0b\0\x00202bc12
EOF
    lines '11ax   11' | dcat -- -:layout=c.cpy,record=line | prints '1|1|a|||||11'
    fails "field N: '3' is the count of a table that can have 0 to 2" dcat -- -:layout=c.cpy,record=line <<<310
    fails 'not what the counts of its tables give' dcat -- -:layout=c.cpy,record=line <<<0101
    fails 'not what the counts of its tables give' dcat -- -:layout=c.cpy,record=line <<<11a1
    fails "field V_1_2: 'b' would be lost*M_1" dcat -o c.dat:layout=c.cpy - < <(sed 's/a,/a,b/' in.csv)
}

@test "blocks, other programs' descriptors and bytes around the records are passed over" {
    echo '01 V PIC X(2).' >c.cpy
    while IFS='|' read -r options bytes; do
        printf '%b' "$bytes" >c.dat
        DFILE_BLOCK_SIZE=1 dcat "c.dat:layout=c.cpy,$options" | prints gh ij
    done <<'EOF'
record=bdw|\0\x10\0\0\0\x06\0\0gh\0\x06\0\0ij
record=bdw|\x80\0\0\x0a\0\x06\0\0gh\0\x04\0\0\0\x0a\0\0\0\x06\0\0ij
rdw=data|\0\x02\0\0gh\0\0\0\x02ij
rdw=little+data|\0\0\x02\0gh\x02\0\0\0ij
skip-bytes=3,footer-bytes=1|123ghij4
record=rdw,skip-bytes=1,footer-bytes=5|1\0\x06\0\0gh\0\x06\0\0ij12345
EOF
    printf '\0\x10\0\0\0\x06\0\0gh\0\x06\0\0ij' >c.dat
    fails 'give the option record=bdw' dcat c.dat:layout=c.cpy,record=rdw
    fails 'the last block is cut off' dcat -o out.csv -- -:layout=c.cpy,record=bdw < <(head -c 10 c.dat)
    fails 'byte 5*give the option record=rdw' dcat -- -:layout=c.cpy,record=bdw < <(tail -c 12 c.dat)
    fails 'fewer than skip-bytes=' dcat c.dat:layout=c.cpy,skip-bytes=10,footer-bytes=7
    fails 'cannot be written' dcat -o d.dat:layout=c.cpy,skip-bytes=1 c.dat:layout=c.cpy
}

@test "a hash total keeps the last digits of a sum" {
    echo '( layout ( field a ( integer ) ) ( field b ( decimal 2 ) )
          ( trailer ( field h ( sum a 3 ) ) ( field i ( sum b 3 ) ) ) )' >t.layout
    lines a,b 999,9.99 1006,2.5 | dcat -o t.csv:layout=t.layout -
    holds t.csv a,b 999,9.99 1006,2.50 5,2.49
    quietly dcat t.csv:layout=t.layout
    fails 'given as 5, but the records add up to 6' dcat -o out.csv -- -:layout=t.layout < <(sed s/999/1000/ t.csv)
}

# Random pictures and values: c.cpy, values.csv, and the statements that set each record.
invent() {
    python3 - "$1" <<'EOF'
import random, sys
random.seed(int(sys.argv[1]))
usages = ["", "", "COMP-3", "COMP", "SIGN LEADING", "SIGN LEADING SEPARATE", "SIGN TRAILING SEPARATE",
          "COMP-5", "COMP SYNC", "COMP-6", "COMP-X"]
others = [("$$,$$9.99CR", 6, 2, True), ("-ZZ,ZZ9.9", 6, 1, True), ("++++.++", 5, 2, True), ("**,***.**", 7, 2, False),
          ("Z(4)V99DB", 6, 2, True), ("$99B990.9-", 5, 1, True), ("---,--9", 5, 0, True), ("9(3) BLANK WHEN ZERO", 3, 0, False),
          ("SVPP99", 2, 4, True), ("VP9(3)", 3, 4, False)]
fields = []
with open("c.cpy", "w") as copybook:
    print("01 REC.", file=copybook)
    for i in range(55):
        usage = usages[i % len(usages)]
        digits = random.randint(1, 18 if usage in ("COMP", "COMP-5", "COMP SYNC", "COMP-X") else random.choice([16, 30]))
        places = random.randint(0, digits - 1)
        signed = "SIGN" in usage or (random.random() < 0.7 and usage not in ("COMP-6", "COMP-X"))
        picture = "S" * signed + f"9({digits - places})" + f"V9({places})" * (places > 0)
        print(f"05 F{i} PIC {picture} {usage}.", file=copybook)
        fields.append((digits, places, signed))
    for picture, *field in others:
        print(f"05 F{len(fields)} PIC {picture}.", file=copybook)
        fields.append(field)
    print("05 T PIC X(5).", file=copybook)
with open("values.csv", "w") as values, open("moves", "w") as moves, open("tests", "w") as tests:
    print(*(f"F{i}" for i in range(len(fields))), "T", sep=",", file=values)
    for _ in range(6):
        row = []
        for digits, places, signed in fields:
            units = random.randrange(10 ** random.randint(0, digits))
            text = str(units // 10**places) + f".{units % 10**places:0{places}}" * (places > 0)
            row.append("-" * (signed and units > 0 and random.random() < 0.5) + text)
        word = "".join(random.choices("abcXYZ", k=random.randint(1, 5)))
        print(*row, word, sep=",", file=values)
        print(*(f"MOVE {value} TO F{i}" for i, value in enumerate(row)), sep="\n", file=moves)
        print(f'MOVE "{word}" TO T WRITE REC', file=moves)
        print("READ DATA-FILE END-READ", file=tests)
        for i, value in enumerate(row[:55]):
            test = f"F{i} = {value}" + f" AND F{i} NUMERIC" * (i % len(usages) < 7)
            print(f'IF {test} ADD 1 TO AGREED END-IF', file=tests)
        print(f'IF T = "{word}" ADD 1 TO AGREED END-IF', file=tests)
EOF
}

@test "random records come back whole, in ASCII and in EBCDIC" {
    for seed in 1 2 3; do
        invent $seed
        for options in '' ibm-signs,record=line encoding=IBM1047,record=rdw; do
            dcat -o "c.dat:layout=c.cpy,$options" values.csv
            DFILE_BLOCK_SIZE=$((seed * 300)) dcat -o - "c.dat:layout=c.cpy,$options" | cmp - values.csv
        done
    done
}

@test "GnuCOBOL writes records that we read, and reads those that we write" {
    command -v cobc >/dev/null || lacking GnuCOBOL
    invent 7
    cat >both.cob <<'EOF'
IDENTIFICATION DIVISION. PROGRAM-ID. BOTH-WAYS.
ENVIRONMENT DIVISION. INPUT-OUTPUT SECTION. FILE-CONTROL.
SELECT DATA-FILE ASSIGN TO FILE-NAME ORGANIZATION SEQUENTIAL.
DATA DIVISION. FILE SECTION. FD DATA-FILE.
COPY "c.cpy".
WORKING-STORAGE SECTION. 01 FILE-NAME PIC X(20). 01 AGREED PIC 999 VALUE 0.
PROCEDURE DIVISION.
MOVE "theirs.dat" TO FILE-NAME OPEN OUTPUT DATA-FILE MOVE SPACES TO REC
COPY "moves".
CLOSE DATA-FILE MOVE "ours.dat" TO FILE-NAME OPEN INPUT DATA-FILE
COPY "tests".
CLOSE DATA-FILE DISPLAY AGREED STOP RUN.
EOF
    while IFS='|' read -r flags options; do
        # shellcheck disable=SC2086 # several flags
        cobc -x -free -O0 $flags both.cob
        dcat -o "ours.dat:layout=c.cpy,$options" values.csv
        [[ $(./both) == $((6 * 56)) ]]
        dcat -o - "theirs.dat:layout=c.cpy,$options" | cmp - values.csv
        cmp ours.dat theirs.dat
    done <<'EOF'
|small-binary
-fbinary-size=2-4-8 -fsign=EBCDIC|ibm-signs
EOF
}

@test "GnuCOBOL's records of varying size, with its floats, are ours byte for byte" {
    command -v cobc >/dev/null || lacking GnuCOBOL
    lines '01 REC. 05 F COMP-1. 05 D COMP-2. 05 J PIC X(3) JUSTIFIED RIGHT. 05 S PIC 99PP. 05 N PIC 9.' \
        '05 T OCCURS 0 TO 2 DEPENDING ON N. 10 A PIC S9(3) COMP-3.' >c.cpy
    cat >write.cob <<'EOF'
IDENTIFICATION DIVISION. PROGRAM-ID. VARYING-SIZE.
ENVIRONMENT DIVISION. INPUT-OUTPUT SECTION. FILE-CONTROL.
SELECT DATA-FILE ASSIGN TO "theirs.dat" ORGANIZATION SEQUENTIAL.
DATA DIVISION. FILE SECTION. FD DATA-FILE RECORD VARYING.
COPY "c.cpy".
PROCEDURE DIVISION. OPEN OUTPUT DATA-FILE
MOVE 2.5 TO F MOVE -1234.125 TO D MOVE "a" TO J MOVE 1200 TO S MOVE 0 TO N WRITE REC
MOVE 2 TO N MOVE -1 TO A (1) MOVE 20 TO A (2) WRITE REC
CLOSE DATA-FILE STOP RUN.
EOF
    cobc -x -free -O0 write.cob
    ./write
    dcat -o got.csv theirs.dat:layout=c.cpy,rdw=data,ieee-floats
    holds got.csv F,D,J,S,N,A_1,A_2 2.5,-1234.125,a,1200,0,, 2.5,-1234.125,a,1200,2,-1,20
    dcat -o -:layout=c.cpy,rdw=data,ieee-floats got.csv | cmp - theirs.dat
}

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
    reads_value 'S9(18) COMP' '' -9223372036854775808 '\x80\0\0\0\0\0\0\0'
    reads_value 'S9(3)' '' 0 '00}'
    reads_value 'S9(3)' '' -129 12R
    reads_value 'S9(3)' '' 129 12I
    reads_value 'S9(3)' "$e" 123 '\xf1\xf2\xf3'
    reads_value '9(3)' '' 7 '  7'
    reads_value '9(3)' "$e" '' @@@
    reads_value 'S9(3) COMP-3' "$e" '' @@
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
S9(2)|encoding=IBM037|\xf1\xe2|byte 4
S9(3) COMP-3||\x1a\x3c|byte 3: X'1A3C' is not a signed packed number
S9(3) COMP-3||\x12\x34|byte 4
9(3) COMP-3||\x12\x3d|byte 4
S9(2) COMP-3||\x12\x3c|byte 3
EOF
    printf 'ab\x01\x2ccd\x0f\xffef\x03\x4d' >c.dat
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
05 B COMP-1.|B: COMP-1 is not supported
05 B USAGE IS POINTER.|USAGE POINTER is not supported
05 B PIC 9(4) COMP-5.|COMP-5 is not supported but in an EBCDIC file
05 B PIC 9(4) COMP SYNC.|SYNC is not supported
05 B PIC X JUSTIFIED RIGHT.|JUSTIFIED is not supported
05 B PIC X OCCURS 1 TO 5 DEPENDING ON A.|OCCURS DEPENDING ON is not supported
05 B PIC ZZ9.99.|PIC ZZ9.99: the symbol 'Z' is not supported
05 B PIC 99PP.|the symbol 'P' is not supported
05 B PIC X COMP-3.|COMP-3 with PIC X
05 B PIC 9(19) COMP.|limit of 18 digits
05 B PIC 9(39).|limit of 38
66 B RENAMES A.|level 66 (RENAMES) is not supported
COPY OTHER.|COPY is not supported
05 B PIC X 05 C PIC X.|missing period
88 B VALUE 1 05 C PIC X.|does not end in a period
05 B PIC X|does not end in a period
10 B PIC X.|under an item that has a picture
05 B.|neither a picture nor items
05 B REDEFINES C PIC X.|not the item before it
05 A PIC X.|named twice
05 B PIC X(99999999).|limit
05 B OCCURS 999999. 10 C OCCURS 999999. 15 FILLER PIC X.|limit of 1048576 bytes
05 B PIC X OCCURS 70000.|limit of 65535
EOF
    yes '05 FILLER PIC X.' | head -c 5000000 >c.cpy
    fails 'larger than the limit of 4 MiB' dfile_info -f c.dat:layout=c.cpy
}

# Random pictures and values: c.cpy, values.csv, and the statements that set each record.
invent() {
    python3 - "$1" <<'EOF'
import random, sys
random.seed(int(sys.argv[1]))
usages = ["", "", "COMP-3", "COMP", "SIGN LEADING", "SIGN LEADING SEPARATE", "SIGN TRAILING SEPARATE"]
fields = []
with open("c.cpy", "w") as copybook:
    print("01 REC.", file=copybook)
    for i in range(42):
        usage = usages[i % len(usages)]
        digits = random.randint(1, 18 if usage == "COMP" else 30)
        places = random.randint(0, digits - 1)
        signed = "SIGN" in usage or random.random() < 0.7
        picture = "S" * signed + f"9({digits - places})" + f"V9({places})" * (places > 0)
        print(f"05 F{i} PIC {picture} {usage}.", file=copybook)
        fields.append((digits, places, signed))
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
        for i, value in enumerate(row):
            print(f'IF F{i} = {value} AND F{i} NUMERIC ADD 1 TO AGREED END-IF', file=tests)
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
MOVE "theirs.dat" TO FILE-NAME OPEN OUTPUT DATA-FILE
COPY "moves".
CLOSE DATA-FILE MOVE "ours.dat" TO FILE-NAME OPEN INPUT DATA-FILE
COPY "tests".
CLOSE DATA-FILE DISPLAY AGREED STOP RUN.
EOF
    while IFS='|' read -r flags options; do
        # shellcheck disable=SC2086 # several flags
        cobc -x -free -O0 $flags both.cob
        dcat -o "ours.dat:layout=c.cpy,$options" values.csv
        [[ $(./both) == $((6 * 43)) ]]
        dcat -o - "theirs.dat:layout=c.cpy,$options" | cmp - values.csv
        cmp ours.dat theirs.dat
    done <<'EOF'
|small-binary
-fbinary-size=2-4-8 -fsign=EBCDIC|ibm-signs
EOF
}

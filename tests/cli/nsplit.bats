#!/usr/bin/env bats
load common

# Lines of 0 to 60 letters.
random_lines() {
    awk -v seed="$1" -v count="$2" 'BEGIN {
        srand(seed)
        while (count-- > 0) {
            for (n = int(rand() * 61); n > 0; n--) printf "%c", 97 + int(rand() * 26)
            print ""
        }
    }'
}

@test "four pieces of about the same size, cut at line ends" {
    random_lines 1 400 >passwd
    quietly nsplit -i passwd -n 4 -o passwd.%d.dat
    [[ $(echo passwd.*) == 'passwd.0.dat passwd.1.dat passwd.2.dat passwd.3.dat' ]]
    cat passwd.?.dat | cmp - passwd
    quarter=$(($(wc -c <passwd) / 4))
    for piece in passwd.?.dat; do
        [[ -z $(tail -c 1 "$piece") ]]
        size=$(wc -c <"$piece")
        ((size > quarter - 120 && size < quarter + 120))
    done
    no_temporary_files
}

@test "any count gives whole lines, and the same pieces on any number of threads" {
    for count in 1 2 7 16 17 150; do
        random_lines "$count" 100 >in
        nsplit --threads 1 -i in -n "$count" -o "one$count/%03d"
        nsplit --threads 5 -i in -n "$count" -o "five$count/%03d"
        [[ $(find "one$count" -type f | wc -l) == "$count" ]]
        awk 1 "one$count"/* | cmp - in # awk would end a cut line
        diff -r "one$count" "five$count"
    done
}

@test "equal lines are shared out equally" {
    seq 10 21 >in
    nsplit -i in -n 4 -o p%d
    holds p0 10 11 12
    holds p3 19 20 21
}

@test "pieces past the last line are empty, and replace older ones" {
    lines old >p3
    printf 'a\nb' >in
    nsplit -i in -n 4 -o p%d
    holds p0 a
    printf b | cmp - p1
    holds p2
    holds p3
    nsplit --keep-others -i /dev/null -n 2 -o p%d
    holds p0
    holds p1
}

@test "a long line stays whole, and the rest is shared by the other pieces" {
    { head -c 100000 /dev/zero && printf '\r\na\r\nb\r\n'; } >in
    nsplit -i in -n 3 -o p%d
    holds p1 $'a\r'
    holds p2 $'b\r'
    cat p? | cmp - in
}

@test "standard input: a pipe, and a file whose header was read already" {
    seq 100000 | tee in | nsplit -i - -n 3 -o p%d
    nsplit -i in -n 3 -o q%d
    cmp p1 q1
    cat p? | cmp - in
    { read -r _ && nsplit -i - -n 2 -o r%d; } <in
    cat r? | cmp - <(seq 2 100000)
    no_temporary_files
}

@test "a piece may replace the input" {
    lines a b >p0
    nsplit -i p0 -n 2 -o p%d
    holds p0 a
    holds p1 b
}

@test "1,000 pieces under a limit of 64 open files" {
    seq 5000 >in
    (ulimit -n 64 && nsplit --threads 100 -i in -n 1000 -o out/%04d)
    [[ $(find out -type f -size +0 | wc -l) == 1000 ]]
    cat out/* | cmp - in
}

@test "memory does not follow the size of a line" {
    skip_if_sanitized
    head -c 60M /dev/zero | (ulimit -v 30000 && nsplit --threads 1 -i - -n 2 -o p%d)
    [[ $(wc -c <p0) == $((60 << 20)) ]]
}

@test "the pattern takes numbers and %%, and nothing else" {
    lines a b >in
    nsplit -i in -n 2 -o '100%%/%d/%2d'
    holds '100%/1/ 1' b
    for pattern in 'p%s' 'p%d%n' 'p%d%' 'p%*d' 'p%ld' "p%1\$d"; do
        misused 'is not understood' nsplit -i in -n 2 -o "$pattern"
    done
    misused 'has no %d' nsplit -i in -n 2 -o 'p%%d'
    misused 'bad width' nsplit -i in -n 2 -o 'p%99999999999d'
    [[ $(echo *) == '100% in' ]]
}

@test "wrong command lines and inputs" {
    misused '-i FILE is required' nsplit -n 2 -o p%d
    misused '-n N is required' nsplit -i in -o p%d
    misused '-o PATTERN is required' nsplit -i in -n 2
    misused '-n: ' nsplit -i in -n 0 -o p%d
    misused '-n: ' nsplit -i in -n 1000001 -o p%d
    fails 'in: cannot open' nsplit -i in -n 2 -o p%d
    fails '.: cannot read' nsplit -i . -n 2 -o p%d
    fails 'in.gz: compressed*nsplit -i -' nsplit -i in.gz -n 2 -o p%d
    fails 'p%d.gz: compressed' nsplit -i /dev/null -n 2 -o p%d.gz
    [[ -z $(ls -A) ]]
}

@test "if one piece cannot be written, none is replaced" {
    seq 1000 >in
    lines old >p0
    ln -s /dev/full p19
    fails 'p19*No space left' nsplit -i in -n 20 -o p%d
    holds p0 old
    [[ $(echo *) == 'in p0 p19' ]]
    no_temporary_files
}

@test "--stats gives the sizes" {
    lines abc d >in
    nsplit --stats -i in -n 2 -o p%d 2>err
    holds err 'p0 bytes=4' 'p1 bytes=2'
}

@test "a piece left by a run that made more is refused, removed or kept" {
    seq 30 >numbers
    for pattern in 'a/%d' 'b/[x]%%%03d0.%d' 'c/%3d'; do
        quietly nsplit -i numbers -n 12 -o "$pattern"
        quietly nsplit -i numbers -n 12 -o "$pattern"
        folder=${pattern%%/*}
        touch "$folder/07"
        fails 'one more piece*--replace-all*--keep-others' nsplit -i numbers -n 11 -o "$pattern"
        quietly nsplit --keep-others -i numbers -n 2 -o "$pattern"
        [[ $(find "$folder" -type f | wc -l) == 13 ]]
        quietly nsplit --replace-all -i numbers -n 2 -o "$pattern"
        cat "$folder"/* | cmp - numbers
        [[ -e $folder/07 ]]
    done
}

#!/usr/bin/env bats
# Each way of getting the tools, installed away from the checkout.
load ../cli/common

# Unoptimised, to be quick. The archive and the package share one build.
build() {
    make -s -j2 CFLAGS=-O0 "$@"
}

setup_file() {
    git -C "$ROOT" rev-parse --verify -q HEAD >/dev/null || skip "this is not a git checkout"
    make -s -C "$ROOT" dist DIST="$BATS_FILE_TMPDIR"
    tar -C "$BATS_FILE_TMPDIR" -xzf "$BATS_FILE_TMPDIR"/dfile-tools-*.tar.gz
    mv "$BATS_FILE_TMPDIR"/dfile-tools-*/ "$BATS_FILE_TMPDIR/source"
}

setup() {
    local path=$PATH
    common_setup
    PATH=$path
    source=$BATS_FILE_TMPDIR/source
}

# works PREFIX: with only what is there, the example job runs and a C program links.
works() {
    local examples=$1/share/dfile-tools/examples flags
    export PATH=$1/bin:/usr/bin:/bin PKG_CONFIG_LIBDIR=$1/lib/pkgconfig
    "$examples/billing/run" night 2000 >shown
    grep -q 'FAMILY  HOME' shown

    flags=$(pkg-config --cflags --libs where)
    eval "cc -o column \"\$examples/api/column.c\" $flags"
    ./column night/out/report.csv total | cmp - <(tail -n +2 night/out/report.csv | cut -d , -f 4)
    flags=$(pkg-config --cflags --libs dfile)
    eval "cc -o round \"\$examples/api/round.c\" $flags"

    [[ $(pkg-config --modversion dfile) == "$(dcat --version | awk '{ print $NF }')" ]]
    [[ $(cd "$1/include" && echo *) == 'dfile.h sexpr.h tbox.h where.h' ]]
    zgrep -q '^.Dt DFILE 3' "$1"/share/man/man3/dfile_read.3*
    bash -c 'source "$0" && complete -p dcat' "$1/share/bash-completion/completions/dcat"
    [[ -z $(find -L "$1" ! -perm -444 -o -type l) ]]
}

@test "from the source archive, through DESTDIR; and uninstall leaves only others' files" {
    prefix="$PWD/my tools"
    (umask 077 && build -C "$source" install PREFIX="$prefix" DESTDIR="$PWD/stage")
    [[ ! -e $prefix ]]
    mv "stage$prefix" "$prefix"
    works "$prefix"

    touch "$prefix/bin/other"
    build -C "$source" uninstall PREFIX="$prefix"
    [[ $(find "$prefix" ! -type d -o -name dfile-tools) == "$prefix/bin/other" ]]
}

@test "from the Debian package" {
    command -v dpkg-deb >/dev/null || skip "there is no dpkg-deb"
    build -C "$source" deb DIST="$PWD"
    [[ $(dpkg-deb -f dfile-tools_*.deb Depends) == *libc6*zlib1g* ]]
    dpkg-deb -x dfile-tools_*.deb root
    PKG_CONFIG_SYSROOT_DIR=$PWD/root works "$PWD/root/usr"
}

@test "from a clone, with zlib alone" {
    git clone -q "file://$ROOT" clone
    build -C clone install PREFIX="$PWD/prefix" ISAL=no PCRE2=no
    [[ -z $(git -C clone status --porcelain) ]]
    rm -rf clone
    works "$PWD/prefix"
}

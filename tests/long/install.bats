#!/usr/bin/env bats
# Each way of getting the tools, built and installed away from the checkout.
load ../slow/installed

# Unoptimised, to be quick. The archive and the package share one build.
build() {
    make -s -j2 CFLAGS=-O0 "$@"
}

setup_file() {
    git -C "$ROOT" rev-parse --verify -q HEAD >/dev/null || skip "this is not a git checkout"
    export SOURCE=$BATS_FILE_TMPDIR/source
    make -s -C "$ROOT" dist DIST="$BATS_FILE_TMPDIR"
    tar -C "$BATS_FILE_TMPDIR" -xzf "$BATS_FILE_TMPDIR"/dfile-tools-*.tar.gz
    mv "$BATS_FILE_TMPDIR"/dfile-tools-*/ "$SOURCE"
}

@test "from the source archive" {
    build -C "$SOURCE" install PREFIX="$PWD/prefix"
    works "$PWD/prefix"
    is_dynamic column
    PATH=$PWD/prefix/bin:$PATH prefix/share/dfile-tools/examples/api/run api | grep -x 'card 79927398710 x2'
}

@test "from the Debian packages, of which lintian asks only a licence" {
    command -v dpkg-deb >/dev/null || skip "there is no dpkg-deb"
    "$ROOT/scripts/need" lintian
    DEBFULLNAME='Test Builder' DEBEMAIL=builder@example.org build -C "$SOURCE" deb DIST="$PWD"
    [[ $(dpkg-deb -f dfile-tools_*.deb Depends) == *libc6*zlib1g* ]]
    { lintian ./*.deb || true; } | sort |
        prints 'E: '{dfile-tools,libdfile-dev,libdfile1}': no-copyright-file'

    export PKG_CONFIG_SYSROOT_DIR=$PWD/root
    dpkg-deb -x dfile-tools_*.deb root
    lib=$PWD/root/usr/lib/$(dpkg-architecture -q DEB_HOST_MULTIARCH)
    works "$PWD/root/usr" "$PWD/root/usr/bin" "$lib"
    dpkg-deb -x libdfile1_*.deb root
    dpkg-deb -x libdfile-dev_*.deb root
    rm -r night
    LD_LIBRARY_PATH=$lib works "$PWD/root/usr" "$PWD/root/usr/bin" "$lib"
    is_dynamic column
}

@test "from a clone, with zlib alone and no shared library; its archive has the same bytes" {
    (umask 077 && git clone -q "file://$ROOT" clone && TZ=Asia/Tokyo make -s -C clone dist)
    cmp clone/build/dist/*.tar.gz "$BATS_FILE_TMPDIR"/*.tar.gz

    build -C clone ISAL=no PCRE2=no XLSX=no SHARED=no
    make -s -C clone install PREFIX="$PWD/prefix"
    [[ -z $(git -C clone status --porcelain) && -z $(find prefix -name '*.so*') ]]
    rm -rf clone
    DFILE_SIMD=portable prefix/bin/dcat --version | tail -n +2 |
        prints 'workbooks: none' 'gzip: zlib' 'regular expressions: POSIX' 'vector instructions: portable'
    fails 'built without libxlsxwriter' prefix/bin/dcat -o t.xlsx - <<<a
    works "$PWD/prefix"
}

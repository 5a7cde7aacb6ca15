#!/usr/bin/env bats
# Installing what is built already. tests/long/install.bats builds each way from the start.
load installed

@test "through DESTDIR, in directories of one's choice; and uninstall leaves only others' files" {
    skip_if_musl "this installs the plain build"
    prefix="$PWD/my tools"
    places=(PREFIX="$prefix" BINDIR="$PWD/programs" LIBDIR="$prefix/lib64" MANDIR=pages)
    # Other tests are running these programs, so -o keeps make from building any again.
    (umask 077 && make -s -C "$ROOT" -o all install "${places[@]}" DESTDIR="$PWD/stage")
    [[ ! -e $prefix ]]
    mv "stage$PWD"/* .
    works "$prefix" "$PWD/programs" "$prefix/lib64" "$prefix/pages"
    is_dynamic column

    # An earlier release left link names beside the static libraries; programs linked to them stay.
    ln -s libdfile.so.1 "$prefix/lib64/libdfile.so"
    make -s -C "$ROOT" -o all install "${places[@]}"
    ./column cards.csv card | prints 18 19
    cc -o plain -I"$prefix/include" -L"$prefix/lib64" "$ROOT/cfg/api/column.c" \
        -lwhere -lsexpr -ldfile -ltbox -lz -lpthread
    ./plain cards.csv card | prints 18 19
    [[ $(readelf -d plain) != *@(libdfile|PATH)* ]]

    touch programs/other
    make -s -C "$ROOT" uninstall "${places[@]}"
    [[ $(find "$prefix" programs ! -type d -o -name dfile-tools) == programs/other ]]
}

@test "in the loader's own directories, the link names lie beside the shared library" {
    skip_if_musl "this installs the plain build"
    make -s -C "$ROOT" -o all install PREFIX=/usr DESTDIR="$PWD"
    [[ usr/lib/libflow.so -ef usr/lib/libdfile.so.1 ]]
    # shellcheck disable=SC2016 # ${libdir} is pkg-config's
    grep -Fx 'Libs: -L${libdir} -ldfile -ltbox -lz -lpthread' usr/lib/pkgconfig/dfile.pc
}

# plans ARGUMENT...: leaves what make would run in the file "plan".
plans() {
    make -n -C "$ROOT" OUT="$PWD/out/" "$@" >plan
}

@test "installing keeps the switches of the build before it, and the flags reach every command" {
    unset CC CFLAGS CPPFLAGS LDFLAGS ISAL PCRE2 XLSX
    # shellcheck disable=SC2016 # $$ORIGIN is make's
    CPPFLAGS='-DMARK=#1' make -s -C "$ROOT" OUT="$PWD/out/" "$PWD/out/obj/flags" \
        CC=my-cc ISAL=no SHARED=yes CFLAGS='-O1 -g3' LDFLAGS='-Wl,-rpath,$$ORIGIN'
    plans install
    sed -i -e ':more' -e '/\\$/ { N; s/\\\n//; b more' -e '}' plan
    grep '^my-cc .* -c ' plan >compiles
    grep '^my-cc ' plan | grep -v ' -c ' >links
    grep -q -e -shared links
    run -1 grep -v -e '-DMARK=#1 .* -O1 -g3 ' compiles
    # shellcheck disable=SC2016
    run -1 grep -vF -e '-O1 -g3 -Wl,-rpath,$ORIGIN ' links
    run -1 grep -e HAVE_ISAL -e -lisal plan

    plans install CFLAGS=-Os
    grep -q '^my-cc .* -Os ' plan
    plans all
    run -1 grep my-cc plan
}

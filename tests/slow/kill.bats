#!/usr/bin/env bats
# kill -9 at seeded moments (see tests/fault/kill.py), and a failure between the renames.
load ../fault/scene

@test "kill -9 during a sort that spills" {
    kill.py "$(repeats 50 250)" dfile_sort --memory 1K -k k -i in.csv -o out/a.csv
}

@test "kill -9 during a join that spills" {
    kill.py "$(repeats 30 50)" dfile_join --memory 1K -H -m F -k k -f w=v -i in.csv -j sorted.csv -o out/a.csv
}

@test "kill -9 during a flow with several outputs" {
    kill.py "$(repeats 30 100)" dfile_flow --memory 1K -i in.csv -o out/a.csv '( write out/b.csv ) ( unique k ) ( sort k.d.n )'
}

@test "kill -9 during an append" {
    kill.py "$(repeats 30 125)" dfile_sort --append -k k -i in.csv -o out/a.csv
    kill.py "$(repeats 30 125)" dfile_sort --append -k k -i in.csv -o out/a.csv.gz
}

@test "kill -9 during partitioning" {
    kill.py "$(repeats 50 250)" dfile_partition -f k -h 3 --replace-all -l out/list -i in.csv -o out/%p.csv
}

@test "kill -9 while a cache is made, or replaced" {
    kill.py "$(repeats 30 125)" dfile_cache_create -a "$CACHE_KEY" -i sorted.csv
    dfile_cache_create -a "$CACHE_KEY" -i old.csv
    kill.py "$(repeats 30 125)" dfile_cache_create -r -a "$CACHE_KEY" -i sorted.csv
}

@test "a cache whose maker was killed is not used, and is not in the next one's way" {
    run -137 faulty 'rename 1 kill 0' dfile_cache_create -a "$CACHE_KEY" -i sorted.csv
    fails 'only the start of one' dfile_join -a "$CACHE_KEY" -k k -i in.csv -j sorted.csv -o out/a.csv
    quietly dfile_cache_create -a "$CACHE_KEY" -i sorted.csv
}

@test "a failed rename puts back the old files, and takes away those that had none" {
    cp -a out before
    # Each new file is renamed once to stage it, before any target changes.
    fails 'out/1.csv: cannot put the new file in place' \
        faulty 'rename 6 once' nsplit -n 4 -i in.csv -o out/%d.csv
    diff -r before out
    fails 'out/b.csv: cannot put the new file in place' faulty 'rename 5 once' \
        dfile_sort --append --rejects out/b.csv -k k -i in.csv -o out/a.csv:archive=out
    diff -r before out
}

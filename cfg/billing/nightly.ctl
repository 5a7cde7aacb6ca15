; The nightly billing run. It expects CFGPATH to be this directory, and RATE_KEY to be a shared
; memory key that nothing else on the machine uses.
( job billing
    ( setenv ( PARTITIONS 4 ) )
    ( on-failure dfile_cache_create -d -a ${RATE_KEY} )

    ; The same hash of the same key: a subscriber and its usage land in the same partition.
    ( step 10.split_usage
        ( exec dfile_partition -f sub -h ${PARTITIONS} -i usage -o usage.split ) )
    ( step 11.split_subscribers
        ( exec dfile_partition -f sub -h ${PARTITIONS} -i subscriber -o subscriber.split ) )

    ( step 20.sort_usage
        ( exec dfile_sort -c ${CFGPATH}/sort-usage.ctl -t %p=%s )
        ( partition ${PARTITIONS} ) ( max-processes auto ) )
    ( step 21.sort_subscribers
        ( exec dfile_sort -k sub -i subscriber.split -o subscriber.sorted -t %p=%s )
        ( partition ${PARTITIONS} ) ( max-processes auto ) )

    ( step 30.join_subscribers
        ( exec dfile_join -k sub -i usage.sorted -j subscriber.sorted -f account,plan
            -o usage.planned -t %p=%s )
        ( partition ${PARTITIONS} ) ( max-processes auto ) )

    ; Shared memory does not outlast a reboot, so a restart never skips making it.
    ( step 40.cache_rates
        ( exec dfile_cache_create -r -a ${RATE_KEY} -k plan,kind,zone -i rate )
        ( always ) )
    ( step 41.join_rates
        ( exec dfile_join -k plan,kind,zone -i usage.planned -j rate -a ${RATE_KEY} -f charge
            -o usage.rated -t %p=%s )
        ( partition ${PARTITIONS} ) ( max-processes auto ) )
    ( step 42.drop_rates
        ( exec dfile_cache_create -d -a ${RATE_KEY} )
        ( always ) )

    ( step 50.invoices
        ( exec dfile_agfunc -k sub,account -c events -s charge,total,%.2f
            -i usage.rated -o invoice -t %p=%s )
        ( partition ${PARTITIONS} ) ( max-processes auto ) )
    ( step 60.report
        ( exec dfile_agfunc -H -k plan,kind -c events -s charge,total,%.2f
            -i usage.rated -o report -t %p=* ) ) )

; Splits a load file by month, and loads each partition that may be written, side by side.
( job load
    ( step 10.split
        ( exec dfile_partition -f ordered -d month -M ${CFGPATH}/partitions.map
            -l partitions.txt -i orders -o orders.split ) )

    ; grep exits 1 if every partition is read-only.
    ( step 20.skip_read_only
        ( exec grep -v -e -READONLY$ partitions.txt ) ( stdout writable.txt )
        ( successful-exit 0 1 ) )

    ; Put the database's own loader here, reading split/%s.ins.
    ( step 30.load
        ( exec dfile_agfunc -c rows -m ordered,first -M ordered,last -s amount,total,%.2f
            -i orders.split -o receipt -t %p=%s )
        ( partition writable.txt ) ( max-processes auto ) ) )

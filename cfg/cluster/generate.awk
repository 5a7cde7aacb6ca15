# Invents a night's input in the directory in/: awk -v records=N -f generate.awk
# Every awk gives the same files, as the random numbers are Park and Miller's.
function random_below(bound) {
    return (seed = seed * 48271 % 2147483647) % bound
}

BEGIN {
    seed = 7
    accounts = int(records / 100) + 1
    split("BASIC FAMILY PLUS", plan)
    split("DATA SMS VOICE", kind)
    split("100 1 60", step)
    split("HOME HOME HOME HOME ROAM", zone)

    print "plan,kind,zone,step,price" >"in/tariff.csv"
    for (p in plan)
        for (k in kind)
            for (z = 4; z <= 5; z++)
                printf "%s,%s,%s,%d,0.%03d\n", plan[p], kind[k], zone[z], step[k],
                    (z - 3) * (95 - 20 * p + 7 * k) >"in/tariff.csv"

    print "account,plan" >"in/account.csv"
    for (a = 0; a < accounts; a++)
        printf "A%09d,%s\n", a, plan[1 + random_below(3)] >"in/account.csv"

    print "id,account,time,kind,zone,qty,status" >"in/usage.csv"
    for (r = 0; r < records; r++) {
        second = int(r * 86400 / records)
        a = random_below(accounts)
        k = 1 + random_below(3)
        z = 1 + random_below(5)
        qty = 1 + random_below(10 * step[k])
        printf "%010d,A%09d,2026-03-01 %02d:%02d:%02d,%s,%s,%d,%s\n", r, a, second / 3600,
            second / 60 % 60, second % 60, kind[k], zone[z], qty,
            random_below(50) ? "OK" : "FAILED" >"in/usage.csv"
    }
}

# Invents a night's input in the directory in/: awk -v records=N -f generate.awk
# The generator is Park and Miller's, so that every awk gives the same files.
function draw(bound) {
    seed = seed * 48271 % 2147483647
    return seed % bound
}

BEGIN {
    seed = 1
    subscribers = int(records / 20) + 1
    plans = split("BASIC FAMILY PLUS", plan)
    kinds = split("DATA SMS VOICE", kind)
    zones = split("HOME ROAM WORLD", zone)

    print "plan,kind,zone,charge" >"in/rate.csv"
    for (p = 1; p <= plans; p++)
        for (k = 1; k <= kinds; k++)
            for (z = 1; z <= zones; z++)
                printf "%s,%s,%s,0.%04d\n", plan[p], kind[k], zone[z],
                    z * z * (50 + draw(1000)) >"in/rate.csv"

    for (s = 0; s < subscribers; s++)
        printf "%08d|A%07d|%s\n", s, draw(10000000), plan[1 + draw(plans)] >"in/subscriber.dat"

    for (r = 0; r < records; r++) {
        second = draw(86400)
        s = draw(subscribers)
        k = 1 + draw(kinds)
        z = draw(10) < 8 ? 1 : 2 + draw(2)
        printf "%d|%08d|20260301%02d%02d%02d|%s|%s|%s\n", 1000000 + r, s, second / 3600,
            second / 60 % 60, second % 60, kind[k], zone[z],
            draw(50) ? "OK" : "FAILED" >"in/usage.dat"
    }
}

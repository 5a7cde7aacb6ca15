# Invents the input for March 2026 in the directory in/, and opens empty books: awk -v records=N -f generate.awk
# The generator is Park and Miller's, so that every awk gives the same files.
function draw(bound) {
    seed = seed * 48271 % 2147483647
    return seed % bound
}

function price_list(    p, z) {
    print "plan,fee,bundle\nBASIC,9.99,0\nFAMILY,19.90,1800\nPLUS,29.95,3600" >"in/plan.csv"
    print "prefix,zone\n47,HOME\n47820,PREMIUM\n4,EUROPE\n3,EUROPE\n1,WORLD\n1876,PREMIUM" >"in/destination.csv"
    print "plan,zone,since,price,step" >"in/tariff.csv"
    for (p = 1; p <= plans; p++)
        for (z = 1; z <= zones; z++) {
            printf "%s,%s,2026-01-01,%d.%03d,60\n", plan[p], zone[z], z - 1, 50 + draw(400) >"in/tariff.csv"
            printf "%s,%s,2026-03-%02d,%d.%03d,%d\n", plan[p], zone[z], 2 + draw(28), z - 1,
                50 + draw(400), draw(2) ? 1 : 30 >"in/tariff.csv"
        }
}

# One in ten changes plan during the month.
function customers(    s, a, p, day) {
    print "account,percent" >"in/account.csv"
    print "sub,account,plan,since,until" >"in/subscription.csv"
    for (s = 0; s < subscribers; s++) {
        if (s == 0 || draw(3) == 0)
            printf "A%07d,%s\n", ++a, draw(2) ? 0 : 2.5 * (1 + draw(6)) >"in/account.csv"
        p = draw(plans)
        day = draw(10) ? "" : sprintf("2026-03-%02d", 2 + draw(30))
        printf "S%08d,A%07d,%s,2025-06-01,%s\n", s, a, plan[1 + p], day >"in/subscription.csv"
        if (day != "")
            printf "S%08d,A%07d,%s,%s,\n", s, a, plan[1 + (p + 1) % plans], day >"in/subscription.csv"
    }
}

# One call in 200 comes twice, and about as many are from subscribers that nobody knows.
function calls(    r, s, day, second, area, number, seconds, call, total) {
    print "HDR|2026-03" >"in/usage.dat"
    for (r = 0; r < records; r++) {
        if (r == 0 || draw(200)) {
            s = draw(200) ? draw(subscribers) : subscribers + draw(99)
            day = 1 + draw(31)
            second = draw(86400)
            area = areas[1 + draw(area_count)]
            number = draw(1000000)
            seconds = 1 + draw(2 ^ (4 + draw(7)))
            call = sprintf("%d|S%08d|202603%02d%02d%02d%02d|%s%06d|%d", 1000000 + r, s, day, second / 3600,
                second / 60 % 60, second % 60, area, number, seconds)
        }
        print call >"in/usage.dat"
        total += seconds
    }
    printf "TRL|%d|%.0f\n", records, total >"in/usage.dat"
}

function books() {
    print "entry,batch,month,account,amount" >"ledger.csv"
    print "batch,month,entries,amount" >"batch.csv"
}

BEGIN {
    seed = 1
    subscribers = int(records / 30) + 1
    plans = split("BASIC FAMILY PLUS", plan)
    zones = split("HOME EUROPE WORLD PREMIUM", zone)
    area_count = split("4722 4740 4741 4755 4790 4791 4792 4793 4795 47820 4420 331 1212 1876", areas)
    price_list()
    customers()
    calls()
    books()
}

"""Groups and joins on keys such as real data has, from CSV and from Parquet, each timed against DuckDB."""
from pathlib import Path
from typing import NamedTuple

from harness import median_of, enter_work_directory, report, shell

TARGETS = {"csv": 3.0, "parquet": 1.0}


def tables(rows: int) -> dict[str, str]:
    """The query that makes each table. A draw is a hash of the row's number, so every run has the same data."""
    def draw(salt: int, bound: int) -> str:
        return f"(hash(i * 16 + {salt}) % {bound})::INT"

    def email(number: str) -> str:
        return f"'billing.contact.' || {number} || '@customer-' || {number} % 997 || '.example.com'"

    accounts, people = rows // 100, rows // 20
    return {
        "lines": f"""SELECT printf('R%03d', {draw(1, 100)}) region, printf('item %d', {draw(2, 100)}) product,
            printf('AC%010d', {draw(3, accounts)}) account, {draw(4, 100)} branch, {draw(5, 100)} clerk,
            {draw(6, accounts)} meter, {email(draw(7, people))} email,
            floor(pow({people}, {draw(8, 10**6)} / 1e6))::INT shop, i // 4 + 1000000 invoice,
            {draw(9, 15)} + 1 qty, ({draw(10, 10**8)} * 0.000001)::DECIMAL(12,6) amount FROM range({rows}) t(i)""",
        "prices": f"""SELECT printf('R%03d', i % 100) region, printf('item %d', i // 100 % 100) product,
            i // 10000 qty, {draw(11, 500)} price FROM range(160000) t(i)""",
        "people": f"SELECT {email('i')} email, i shop, printf('S%02d', {draw(12, 50)}) segment FROM range({people}) t(i)",
        "invoices": f"SELECT i + 1000000 invoice, {draw(13, 365)} due FROM range({rows // 4}) t(i)",
        "meters": f"SELECT i meter, printf('site %d', {draw(14, 10**6)}) site FROM range({accounts}) t(i) WHERE i % 10 > 0",
    }


class Question(NamedTuple):
    flow: str  # of lines; {} stands for the suffix of a file, in both
    sql: str


def total_by(*keys: str) -> Question:
    return Question(f"( group ( by {' '.join(keys)} ) ( n ( count ) ) ( total ( round ( sum $amount ) 6 ) ) )",
                    f"SELECT {', '.join(keys)}, count(*), sum(amount) FROM 'lines.{{0}}' GROUP BY ALL")


def looked_up(table: str, field: str, *keys: str) -> Question:
    return Question(f"( join {table}.{{0}} ( on {' '.join(keys)} ) ( fields {field} ) ) ( keep account amount {field} )",
                    f"SELECT account, amount, {field} FROM 'lines.{{0}}' JOIN '{table}.{{0}}' USING ({', '.join(keys)})")


QUESTIONS = {
    "one key": total_by("region"),
    "two keys": total_by("region", "product"),
    "two numbers": total_by("branch", "clerk"),
    "many texts": total_by("account"),
    "many numbers": total_by("meter"),
    "three keys": total_by("region", "product", "qty"),
    "six keys": total_by("region", "product", "account", "branch", "clerk", "meter"),
    "long keys": total_by("email"),
    "skewed keys": total_by("shop"),
    "keys in order": total_by("invoice"),
    "extremes": Question("( group ( by account ) ( range ( - ( max $qty ) ( min $clerk ) ) ) )",
                         "SELECT account, max(qty) - min(clerk) FROM 'lines.{0}' GROUP BY ALL"),
    "medians": Question("""( group ( by branch clerk ) ( middle ( round ( median $meter ) 1 ) )
                            ( deviation ( round ( stddev $amount ) 2 ) ) )""",
                        "SELECT branch, clerk, median(meter)::DECIMAL(12,1), stddev(amount)::DECIMAL(12,2)"
                        " FROM 'lines.{0}' GROUP BY ALL"),
    "correlation": Question("( group ( by product branch ) ( r ( round ( + ( correlation $qty $clerk ) 2 ) 3 ) ) )",
                            "SELECT product, branch, (corr(qty, clerk) + 2)::DECIMAL(4,3) FROM 'lines.{0}' GROUP BY ALL"),
    "top two": Question("( top 2 ( by meter ) ( order amount.d ) ) ( keep meter amount )",
                        "SELECT meter, amount FROM 'lines.{0}'"
                        " QUALIFY row_number() OVER (PARTITION BY meter ORDER BY amount DESC) <= 2"),
    "join, a number": looked_up("meters", "site", "meter"),
    "join, three keys": looked_up("prices", "price", "region", "product", "qty"),
    "join, long keys": looked_up("people", "segment", "email"),
    "join, skewed": looked_up("people", "segment", "shop"),
    "join, in order": looked_up("invoices", "due", "invoice"),
}


def ours(question: Question, suffix: str) -> str:
    return f"dfile_flow -i lines.{suffix} -o out/result.csv '{question.flow.format(suffix)}'"


def theirs(question: Question, suffix: str) -> str:
    """Amounts are read from CSV as the decimals that they are."""
    sql = question.sql.format(suffix).replace("'lines.csv'", "read_csv('lines.csv', types = {amount: 'DECIMAL(12,6)'})")
    return f"duckdb <<'SQL'\nCOPY ({sql}) TO 'out/result.csv';\nSQL"


def make_tables(rows: int) -> None:
    for name, query in tables(rows).items():
        for suffix in TARGETS:
            if not Path(f"{name}.{suffix}").exists():
                shell(f'duckdb -c "COPY ({query}) TO \'new.{suffix}\'" && mv new.{suffix} {name}.{suffix}')


def real_keys(rows: int) -> bool:
    """DuckDB's time over ours, from CSV and from Parquet, on several keys, long ones, skewed ones and ordered ones."""
    enter_work_directory(f"race-keys-{rows}")
    make_tables(rows)
    print(" " * 24 + "".join(f"{suffix:>10}" for suffix in TARGETS))
    holds = True
    for name, question in QUESTIONS.items():
        ratios, answers = {}, set()
        for suffix in TARGETS:
            seconds = []
            for command in (theirs, ours):
                seconds.append(median_of(3, command(question, suffix)).seconds)
                answers.add(shell("tail -n +2 out/result.csv | sort | cksum"))
            ratios[suffix] = seconds[0] / seconds[1]
        figures = "".join(f"{ratio:10.1f}" for ratio in ratios.values()) + "  wrong" * (len(answers) > 1)
        holds &= report(name, figures, len(answers) == 1 and all(ratios[each] >= TARGETS[each] for each in TARGETS))
    return holds

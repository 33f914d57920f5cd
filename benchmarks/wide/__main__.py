"""Run the cases, and print each row as it is measured."""

import click

from benchmarks import machine, report
from benchmarks.harness import WrongAnswer, starting_with
from benchmarks.wide.verdict import HEADINGS, LAYOUT

PAGE = report.PAGE.with_name("benchmarks-wide.md")
SIZES = ("small", "usual", "large")


@click.command()
@click.argument("prefixes", metavar="[CASE]...", nargs=-1)
@click.option("--list", "only_list", is_flag=True, help="Print the names of the cases, and run none.")
@click.option(
    "--size", "sizes", type=click.Choice(SIZES), multiple=True, default=SIZES, help="Run only these."
)
@click.option("--check", is_flag=True, help="Call each side once, and judge only the answers.")
@click.option("--write", is_flag=True, help="Put the figures in docs/benchmarks-wide.md.")
def main(
    prefixes: tuple[str, ...], only_list: bool, sizes: tuple[str, ...], check: bool, write: bool
) -> None:
    """Time every public call beside its peer, and check the answers.

    CASE is a case's name, or the start of several. The exit status is 1 if an answer is wrong or, without
    --check, a target is missed.
    """
    if write and (check or set(sizes) != set(SIZES)):
        raise click.UsageError("--write needs every size timed: leave out --check and --size")
    machine.set_environment(avx2=False)
    from benchmarks.wide.families import CASES
    from benchmarks.wide.stage import staged

    chosen = starting_with(prefixes, CASES)
    if only_list:
        print(*(case.name for case in chosen), sep="\n")
        return

    setting = machine.prepare(avx2=False)
    print(*setting, "", LAYOUT.format(*HEADINGS), sep="\n", flush=True)
    rows, misses = [], 0
    with staged(repeats=not check) as stage:
        for case in chosen:
            measured = {}
            for size in (size for size in case.sizes if size in sizes):
                try:
                    measured[size] = latest = stage.measure(case.work(case.sizes[size]))
                except WrongAnswer as fault:
                    raise click.ClickException(f"wrong answer in {case.name}, {size}: {fault}") from None
                missed = latest.slower_than_peer()
                if size == "large" and "usual" in measured:
                    missed |= latest.outgrowing(measured["usual"], 10**case.growth)
                rows.append(latest.cells(case.name, {} if check else missed))
                misses += bool(missed)
                print(LAYOUT.format(*rows[-1]), flush=True)
    if write:
        section = report.Section(PAGE, "figures", setting)
        section.write(HEADINGS, section.merged(rows, list(CASES)))
    if misses and not check:
        raise click.ClickException(f"{misses} of {len(rows)} rows missed a target")


main()

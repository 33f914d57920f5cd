"""Run the cases, and print each figure as it is measured."""

from dataclasses import replace

import click

from benchmarks import machine, report
from benchmarks.harness import Figure, Skipped, WrongAnswer, starting_with


@click.command()
@click.argument("prefixes", metavar="[CASE]...", nargs=-1)
@click.option("--list", "only_list", is_flag=True, help="Print the names of the cases, and run none.")
@click.option("--avx2", is_flag=True, help="Run the Euclidean and cosine cases, both sides held to AVX2.")
@click.option("--write", is_flag=True, help="Put the figures and their chart in docs/benchmarks.md.")
def main(prefixes: tuple[str, ...], only_list: bool, avx2: bool, write: bool) -> None:
    """Time Vicinal against its peers, and check its answers.

    CASE is a case's name, or the start of several. The exit status is 1 if an answer is wrong or, without
    --avx2, a target is missed.
    """
    machine.set_environment(avx2)
    from benchmarks.cases import CASES

    offered = [case for case in CASES if case.avx2 or not avx2]
    chosen = starting_with(prefixes, {case.name: case for case in offered})
    if only_list:
        print(*(case.name for case in chosen), sep="\n")
        return

    setting = machine.prepare(avx2)
    print(*setting, "", report.line(report.HEADINGS), sep="\n", flush=True)
    results: list[tuple[str, Figure]] = []
    for case in chosen:
        try:
            for measured in case.run():
                figure = replace(measured, target=None) if avx2 else measured
                results.append((case.name, figure))
                print(report.line(report.cells(case.name, figure)), flush=True)
        except Skipped as reason:
            print(f"Skipped {case.name}: {reason}", flush=True)
        except WrongAnswer as fault:
            raise click.ClickException(f"wrong answer in {case.name}: {fault}") from None
    if write:
        rows = [report.cells(*result) for result in results]
        section = report.Section(report.PAGE, "avx2" if avx2 else "figures", setting)
        report.write(section, rows, [case.name for case in offered])
    if missed := [name for name, figure in results if not figure.met]:
        raise click.ClickException(f"missed {len(missed)} of {len(results)} targets: {', '.join(missed)}")


main()

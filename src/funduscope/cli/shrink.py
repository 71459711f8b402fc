import typer

from funduscope.cli import options


def shrink(dataset: options.Dataset, output: options.ModelOutput, model: options.Model = None) -> None:
    """Make a small model with 8-bit weights, and measure what it loses on a set's `val` photos."""
    from funduscope.cli.terminal import Terminal
    from funduscope.datasets.load import load_dataset
    from funduscope.evaluation.paired import MEASURES
    from funduscope.inference.model_file import ModelFile
    from funduscope.training.export.shrink import shrink

    options.refuse_overwriting(output, model, dataset)
    large = ModelFile.open(model)
    small, loss = shrink(large, load_dataset(dataset), Terminal())
    small.save(output)
    typer.echo(
        f"{output}: {output.stat().st_size / 1e6:.1f} MB, "
        f"from {sum(map(len, large.members.values())) / 1e6:.1f} MB. On {loss['n']} photos:"
    )
    for key, name in MEASURES.items():
        change = f"{key}_difference"
        typer.echo(
            f"  {name:<14}{loss[key]:.3f}, a change of {loss[change]:+.4f} (95% interval "
            f"{loss[f'{change}_low']:+.4f} to {loss[f'{change}_high']:+.4f})"
        )
    typer.echo(
        f"  Decisions that changed: {loss['decisions_changed']}. Grade 3 or 4 that became routine: "
        f"{loss['severe_now_routine']}."
    )

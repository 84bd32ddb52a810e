"""Training a challenger on the plant's measurements. Nothing is stored until all is done."""

from vitrify.jobs.context import JobContext
from vitrify.jobs.kind import Kind
from vitrify.usecases.challenge import challenge
from vitrify.usecases.retraining import Retraining, keep, start


def run(context: JobContext, request: Retraining) -> None:
    begun = start(context.service, request)
    context.report(0, 1, "training and comparing")
    made = context.run(challenge, begun.brief, context.folder)
    context.report(1, 1, "storing")
    context.finish(lambda it: keep(it, begun, made, context.created_by), catalogue=True)


KIND = Kind(Retraining, run)

"""A long evolutionary search. Each epoch is stored, and a later attempt goes on from there."""

from vitrify.jobs.context import JobContext, JobStoppedError
from vitrify.jobs.kind import Kind
from vitrify.store import checkpoints, outcomes
from vitrify.store.database import Connection
from vitrify.usecases.searches import SearchRequest, SearchResult
from vitrify.usecases.searching import Checkpoint, finish, run_epoch


def run(context: JobContext, search: SearchRequest) -> None:
    database, request, last = context.service.database, search.as_formulation(), search.generations
    with database.read() as connection:
        content = checkpoints.read(connection, context.id)
    if content is None:  # it goes when the job ends
        raise JobStoppedError
    model_set_id, state = Checkpoint.from_bytes(content)
    while state is None or state.generation < last:
        context.report(state.generation if state else 0, last, "searching")
        state = context.run_with_site(model_set_id, run_epoch, request, state, last)
        with database.write() as connection:
            checkpoints.replace(connection, context.id, Checkpoint(model_set_id, state).to_bytes())
    outcome = context.run_with_site(model_set_id, finish, request, state)

    def keep(connection: Connection) -> SearchResult:
        stored = outcomes.add(
            connection,
            request,
            outcome,
            model_set_id=model_set_id,
            purpose="planning",
            api_key_id=context.api_key_id,
        )
        loading = outcome.batch.waste_loading if outcome.batch else None
        return SearchResult(formulation_id=stored.id, status=outcome.status, waste_loading=loading)

    context.finish(keep)


KIND = Kind(SearchRequest, run)
